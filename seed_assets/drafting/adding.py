"""`seed add`: looks at a URL or file, and writes a source for it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from seed_assets.config.loading import load_project, variables_of
from seed_assets.config.project import Project
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import envelopes, finding, json_lists
from seed_assets.drafting.addresses import Address, address_of, keep_secrets
from seed_assets.drafting.candidates import Candidate
from seed_assets.drafting.drafts import draft
from seed_assets.drafting.html.pages import tree_of
from seed_assets.drafting.layout import notes_of, yaml_of
from seed_assets.drafting.sampling import Sampler
from seed_assets.drafting.writing import inline, one_line
from seed_assets.errors import ConfigError, SourceError
from seed_assets.extraction.formats import head_of
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.page import Document
from seed_assets.fetching.files import expand, is_remote
from seed_assets.sources.calls import Call
from seed_assets.sources.replies import FetchError

MOST_CANDIDATES = 8


@dataclass(frozen=True)
class Proposal:
    id: str
    address: Address
    text: str
    candidates: list[Candidate]
    chosen: int  # counted from 1
    count: int  # of the records on the first page
    notes: list[str]


def propose(project: Project, url: str, id: str, pick: int | None = None, is_api: bool = False) -> Proposal:
    """Writes nothing. `is_api` says that the URL is no web page, so that robots.txt does not speak of it."""
    _refuse_taken(project, id)
    address = address_of(url, id or "_", project.root, variables_of(project.root))
    source, limits = _source(project, id, address, is_api), project.settings.limits
    places = [address.url] if is_remote(address.url) else expand(project.root, address.url)
    if not places:
        raise SourceError(f"no file matches {address.url}")
    call = Call(places[0], "", params={name: list(values) for name, values in source.params.items()})
    with Sampler(project, source, call.url) as sampler:
        try:
            document = sampler.fetch(call).document
        except FetchError as error:
            advice = ". If this is an API or a download and no web page, add --api" * ("robots.txt" in str(error))
            raise SourceError(f"{error}{advice}") from None
        try:
            _refuse_unexpected(source, limits, document, is_api, bool(pick))
            found = finding.candidates(source, limits, document)[:MOST_CANDIDATES]
            if pick and pick > len(found):
                raise ConfigError(f"--pick {pick}: there are {len(found)} candidates{listed(found)}")
            if not pick and (not found or found[0].doubt or not found[0].count):
                raise SourceError(f"no list or table was found. {_seen(source, limits, document)}{listed(found)}")
            made = draft(source, limits, sampler, call, found[(pick or 1) - 1], len(places) == 1)
        except SourceError as error:
            raise SourceError(f"{document.url}: {error}") from None
    return Proposal(id, address, yaml_of(made, id, address), found, pick or 1, made.count, notes_of(made))


def write(root: Path, proposal: Proposal) -> Project:
    """Gives the project with the new source in it."""
    path = root / path_of(proposal.id)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        keep_secrets(root, proposal.address.secrets)
        with path.open("x", encoding="utf-8") as file:
            file.write(proposal.text)
    except OSError as error:
        raise ConfigError(f"{error.filename or path} cannot be written: {error.strerror}") from None
    project = load_project(root)
    if proposal.id not in project.sources:
        path.unlink()
        raise ConfigError("\n".join(["The draft was not kept:", *map(str, project.errors)]))
    return project


def path_of(id: str) -> str:
    return f"config/sources/{id}.yaml"


def listed(candidates: list[Candidate], but: int = 0) -> str:
    lines = [
        f"\n  --pick {number}  {found.count:,} × {one_line(found.label, 80)}: {one_line(found.example, 60)}"
        + (f" ({found.doubt})" if found.doubt else "")
        for number, found in enumerate(candidates, 1)
        if number != but
    ]
    return "".join(lines)


def project_at(root: Path | None = None) -> Project:
    """A folder with no config yet will do, and so will one in which some source has a mistake."""
    project = load_project(root)
    if broken := [error for error in project.errors if str(error).startswith(("config/settings.", ".env"))]:
        raise broken[0]
    return replace(project, errors=())


def _refuse_taken(project: Project, id: str) -> None:
    files = [path for path in (project.root / "config/sources").rglob("*") if path.suffix.lower() in (".yaml", ".yml")]
    for path in files:
        if path.stem.lower() == id.lower():
            name = os.path.relpath(path, project.root)
            raise ConfigError(f"{name} exists, so nothing was written; choose another --name, or delete that file")
    if id.lower() in map(str.lower, project.sources):
        raise ConfigError(f'a source is already named "{id}"; choose another --name')


def _source(project: Project, id: str, address: Address, is_api: bool) -> Source:
    keys = {"task_id": id, "source_type": "file", "robots": not is_api} | address.sent
    try:
        return Source.model_validate(keys | {"timezone": project.settings.timezone, "retry": {"times": 1}})
    except ValidationError as error:
        problem = error.errors()[0]
        subject = f"--name {inline(id)}" if problem["loc"][0] == "task_id" else "the URL"
        raise ConfigError(f"{subject}: {problem['msg'].removeprefix('Value error, ')}") from None


def _refuse_unexpected(source: Source, limits: Limits, document: Document, is_api: bool, is_picked: bool) -> None:
    kind = finding.format_in(source, limits, document)
    if kind == "html" and is_api:
        raise SourceError(f"--api was given, but this is a web page. {_seen(source, limits, document)}")
    if re.match(rb"HTTP/\d\S* \d{3}", head_of(document.body)):
        raise SourceError("this is a whole HTTP response; save its body alone, which follows the first empty line")
    may_be_error = kind == "json" and not is_picked and isinstance(document.body, bytes)
    if may_be_error and (message := envelopes.error_in(json_lists.root_of(source, limits, document, {}))):
        raise SourceError(f"the reply reports an error: {one_line(message)}\nIf that is the data, add --pick 1")


def _seen(source: Source, limits: Limits, document: Document) -> str:
    kind = finding.format_in(source, limits, document)
    if kind != "html":
        start = document.body[:300].decode(errors="replace") if isinstance(document.body, bytes) else ""
        return f"It is {kind.upper()}" + (
            f", and starts: {one_line(start, 200)}" if kind in ("json", "xml", "csv") else ""
        )
    tree = tree_of(source, limits, document)
    title, words = (text_of(node) if node else "" for node in (tree.select_one("title"), tree.select_one("body")))
    scripts = len(tree.select("script"))
    advice = (
        " Its content may be drawn by a script: give the URL of the JSON that it loads, or write a source with "
        "`render: true`."
    )
    said = f'The page is titled "{one_line(title, 80)}", and says "{one_line(words, 120)}".'
    return said + advice * (scripts > 0 and len(words) < 500)
