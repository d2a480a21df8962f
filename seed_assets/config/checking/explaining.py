"""What pydantic finds, in plain words and at its place in the file."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from seed_assets.config.dataset import WORKED_OUT
from seed_assets.config.mistakes import Mistake, Where, nearest, suggestion
from seed_assets.config.values import Model

_EXPECTED = {
    "string": "one text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "tuple": 'a list, with "- " before each item or as [a, b]',
    "dict": 'keys and values, as in "key: value"',
    "model": 'keys and values, as in "key: value"',
    "time": "a length of time such as 7d",
}
_BOUNDS = {"gt": "more than {}", "ge": "{} or more", "le": "{} or less"}


def explain(error: ValidationError, model: type[Model], data: Any) -> list[Mistake]:
    mistakes, misspelled = [], set()
    for details in sorted(error.errors(), key=lambda details: details["type"] == "missing"):
        where, owner = _place(details["loc"], model, data)
        if details["type"] == "extra_forbidden":
            mistakes.append(unknown_key(where, owner))
            misspelled.add((*where[:-1], nearest(str(where[-1]), _keys(owner))))
        elif details["type"] == "missing":
            if where not in misspelled:
                mistakes.append(_missing(where, owner))
        elif details["type"].startswith("union_tag"):
            choices = [get_args(choice.model_fields["type"].annotation)[0] for choice in _parts(owner, where[-1])]
            given = details["input"].get("type") if isinstance(details["input"], dict) else None
            mistakes.append(Mistake((*where, "type"), _not_a_choice(f"{where[-1]}.type", given, choices)))
        else:
            mistakes.append(Mistake(where, _wrong_value(_title(where), details)))
    return mistakes


def unknown_key(where: Where, owner: type[Model]) -> Mistake:
    key, keys = str(where[-1]), _keys(owner)
    homes = [name for name in keys if any(key in _keys(part) for part in _parts(owner, name))]
    if len(homes) > 1:  # A key that only one type of a part has is the less likely.
        homes = [name for name in homes if all(key in _keys(part) for part in _parts(owner, name))]
    if len(homes) == 1 and not nearest(key, keys):
        return Mistake(where, f'unknown key "{key}"; it belongs under "{homes[0]}"')
    return Mistake(where, f'unknown key "{key}"{suggestion(key, keys, "keys here")}')


def _missing(where: Where, owner: type[Model]) -> Mistake:
    field = owner.model_fields[_keys(owner)[str(where[-1])]]
    choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str)]
    within = f" from {_title(where[:-1])}" if len(where) > 1 else ""
    advice = f"the choices are {', '.join(choices)}" if choices else (field.description or "").rstrip(".")
    return Mistake(where, f'"{where[-1]}" is missing{within}: {advice[:1].lower()}{advice[1:]}')


def _wrong_value(title: str, details: ErrorDetails) -> str:
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    if kind == "value_error":
        return f"{title}: {context['error']}"
    if kind == "literal_error":
        return _not_a_choice(title, given, context["expected"].split("'")[1::2])
    for bound, words in _BOUNDS.items():
        if bound in context:
            return f"{title} must be {words.format(f'{context[bound]:g}')}"
    expected = _EXPECTED.get(kind.partition("_")[0], "another kind of value")
    if kind.endswith("_parsing"):
        return f'{title} must be {expected}, not "{given}"'
    if isinstance(given, dict | list):
        quotes = "; if it is text, put it in quotes" if kind == "string_type" else ""
        return f"{title} must be {expected}, not {'a list' if isinstance(given, list) else 'a mapping'}{quotes}"
    return f"{title} must be {expected}"


def _not_a_choice(title: str, given: Any, choices: list[str]) -> str:
    listed = ", ".join(choice if choice[0].isalpha() else f'"{choice}"' for choice in choices)
    if not isinstance(given, str):
        return f"{title} must be one of {listed}"
    close = nearest(given, choices) or next((choice for choice in choices if choice[:3] == given[:3].lower()), None)
    advice = f'did you mean "{close}"? The' if close else "the"
    return f'{title} cannot be "{given}"; {advice} choices are {listed}'


def _title(where: Where) -> str:
    """The keys since the last list, which with the line are enough to find it."""
    keys: list[str] = []
    for before, part in zip((None, *where), where, strict=False):
        if isinstance(part, str):
            keys = [part] if isinstance(before, int) else [*keys, part]
    return ".".join(keys[-2:])


def _place(location: Where, model: type[Model], data: Any) -> tuple[Where, type[Model]]:
    """The path in the file, without the names that pydantic gives to a union's branches, and its last key's model."""
    where: list[str | int] = []
    owner, candidates = model, [model]
    for part in location:
        if len(candidates) > 1:
            candidates = [one for one in candidates if part in get_args(one.model_fields["type"].annotation)]
        elif isinstance(part, int):
            if isinstance(data, list):
                where.append(part)
                data = data[part]
        elif not (part.startswith("<") and where[-1:] == ["values"]):
            where.append(part)
            data = data.get(part) if isinstance(data, dict) else None
            if candidates:
                owner = candidates[0]
                candidates = _parts(owner, part)
    return tuple(where), owner


def _keys(model: type[Model]) -> dict[str, str]:
    """Each key as it is typed, with its attribute."""
    model.model_rebuild()
    return {field.alias or name: name for name, field in model.model_fields.items() if name not in WORKED_OUT}


def _parts(model: type[Model], key: str | int) -> list[type[Model]]:
    name = _keys(model).get(str(key))
    return list(_models_in(model.model_fields[name].annotation)) if name else []


def _models_in(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
