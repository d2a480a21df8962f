"""The login form of a page: finding it, filling it in, and knowing it when it is shown again."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import msgspec
from turbohtml import Element, parse
from w3lib.encoding import html_to_unicode

from seed_assets.config.secrets import remember
from seed_assets.fetching.links import resolve
from seed_assets.fetching.messages import Request, Response
from seed_assets.fetching.queries import with_params

_BUTTONS = ("submit", "image", "button", "reset", "file")
_NOT_TYPED = (*_BUTTONS, "hidden", "checkbox", "radio", "select")


class Likeness(msgspec.Struct, frozen=True):
    """What tells the login form from other forms, such as one that changes the password."""

    names: frozenset[str]
    paths: frozenset[str]  # where it is sent; "" stands for the page that shows it


@dataclass(frozen=True)
class Form:
    page: str
    action: str
    is_get: bool
    encoding: str
    kinds: Mapping[str, str]  # of each named input
    values: tuple[tuple[str, str], ...]  # what a browser would send if nothing were typed

    @property
    def likeness(self) -> Likeness:
        typed = frozenset(name for name, kind in self.kinds.items() if kind not in _NOT_TYPED)
        path = urlsplit(self.action).path
        return Likeness(
            typed or frozenset(self.kinds), frozenset([path, ""] if path == urlsplit(self.page).path else [path])
        )

    def filled(self, fields: Mapping[str, str]) -> Request:
        for name, value in fields.items():
            if self.kinds.get(name) == "password":
                remember(value, "password")
        pairs = [*((name, value) for name, value in self.values if name not in fields), *fields.items()]
        if self.is_get:
            url = with_params(self.action.partition("?")[0], {name: [value] for name, value in pairs})
            return Request(url, linked_from=self.page)
        body = urlencode(pairs, encoding=self.encoding, errors="xmlcharrefreplace").encode()
        return Request(self.action, "POST", body, "application/x-www-form-urlencoded", linked_from=self.page)


def login_form(page: Response, fields: Mapping[str, str]) -> Form | None:
    """The one with the most of `fields`. A form for new members has those too, but asks for more."""

    def fit(form: Form) -> tuple[int, bool, int]:
        has_password = "password" in form.kinds.values()
        return len(fields.keys() & form.kinds), has_password, -len(form.likeness.names - fields.keys())

    return max(_forms(page), key=fit, default=None)


def shows(page: Response, login: Likeness) -> bool:
    body = page.body
    if not isinstance(body, bytes) or not login.names or "html" not in page.headers.get("content-type", "html"):
        return False
    # Most pages are ruled out without being parsed.
    if not all(name.encode() in body for name in login.names if name.isascii() and html.escape(name) == name):
        return False
    return any(form.likeness.names == login.names and form.likeness.paths & login.paths for form in _forms(page))


def _forms(page: Response) -> list[Form]:
    if not isinstance(page.body, bytes):
        return []
    encoding, text = html_to_unicode(page.headers.get("content-type"), page.body)
    tree, forms = parse(text).remove("template"), []
    base = tree.select_one("base[href]")
    controls = tree.select("input[name], button[name], select[name], textarea[name]")
    owned: dict[object, list[Element]] = {}
    for control in controls:
        owned.setdefault(_owner(control), []).append(control)
    for node in tree.select("form"):
        href = (node.attr("action") or "").strip()
        try:
            action = resolve(resolve(page.url, (base and base.attr("href")) or ""), href) if href else page.url
        except ValueError:
            continue
        own = [*owned.get(node, []), *owned.get(node.attr("id") or "", [])]
        kinds = {control.attr("name") or "": _kind(control) for control in own}
        # Without a method, a script would have posted it; a password does not belong in a URL.
        is_get = (node.attr("method") or "").lower() == "get"
        forms.append(Form(page.url, action, is_get, encoding, kinds, _values(own)))
    return forms


def _owner(control: Element) -> object:
    """The id that it names, or the form that it stands in."""
    if named := control.attr("form"):
        return named
    for node in control.ancestors:
        if node.matches("form"):
            return node
        # A form that opens between the rows of a table is parsed as empty, and its inputs come after it.
        if node.matches("table") and (stray := node.select_one("table > form, tbody > form, tr > form")):
            return stray
    return None


def _kind(control: Element) -> str:
    usual = {"input": "text", "button": "submit"}.get(control.tag, control.tag)
    return (control.attr("type") or usual).lower()


def _values(controls: list[Element]) -> tuple[tuple[str, str], ...]:
    values, is_pressed = [], False
    for control in controls:
        kind, attributes = _kind(control), control.attrs
        value = control.attr("value") or ""
        if "disabled" in attributes or (kind in _BUTTONS and (is_pressed or kind != "submit")):
            continue
        if kind in ("checkbox", "radio"):
            if "checked" not in attributes:
                continue
            value = value or "on"
        elif kind == "select":
            if not (option := control.select_one("option[selected]") or control.select_one("option")):
                continue
            value = option.attr("value", option.text.strip()) or ""
        elif kind == "textarea":
            value = control.text
        is_pressed |= kind == "submit"
        values.append((control.attr("name") or "", value))
    return tuple(values)
