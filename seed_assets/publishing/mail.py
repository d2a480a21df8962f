"""Sends an event as an e-mail in plain text."""

import smtplib
import ssl
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import formatdate
from functools import partial

import msgspec

from seed_assets.config.project import Project
from seed_assets.config.publishing import Smtp
from seed_assets.fetching.authorities import authorities
from seed_assets.publishing.errors import Undelivered
from seed_assets.publishing.events import Event
from seed_assets.publishing.meta import Meta
from seed_assets.wording import counted, excerpt

_SECONDS = 15
_LARGEST_REPORT = 5 * 2**20
_ROWS_SHOWN = 50


def send(project: Project, address: str, body: str) -> None:
    if not (smtp := project.settings.smtp):
        raise Undelivered("no mail server is set; add `smtp: {host, port, from}` to config/settings.yaml")
    event = msgspec.json.Decoder(float_hook=str).decode(body)
    subject, *lines = _words(event, body)
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = _one_line(subject), smtp.sender, address
    message["Date"], message["Auto-Submitted"] = formatdate(usegmt=True), "auto-generated"
    message["Message-ID"] = f"<{event['event_id']}@{smtp.sender.partition('@')[2]}>"
    message.set_content("\n".join(lines) + "\n", cte="quoted-printable")
    report = project.root / (event.get("report") or "")
    if report.is_file() and report.stat().st_size <= _LARGEST_REPORT:
        message.add_attachment(report.read_bytes(), "text", "html", filename=report.name)
    message.policy = message.policy.clone(max_line_length=998)  # a subject that is folded gains a leading space
    try:
        _submit(smtp, message)
    except (OSError, UnicodeError) as error:
        raise Undelivered(f"the mail server {smtp.host}:{smtp.port} did not take it: {error}") from None


def _submit(smtp: Smtp, message: EmailMessage) -> None:
    local = smtp.host in ("localhost", "127.0.0.1", "::1")
    security = smtp.security or ("tls" if smtp.port == 465 else "none" if local else "starttls")
    bundle, folder = authorities()
    trust = None if security == "none" else ssl.create_default_context(cafile=bundle, capath=folder)
    connect = partial(smtplib.SMTP_SSL, context=trust) if security == "tls" else smtplib.SMTP
    with connect(smtp.host, smtp.port, "localhost" if local else None, timeout=_SECONDS) as server:
        if security == "starttls":
            server.starttls(context=trust)
        if smtp.username:
            if not (smtp.username + smtp.password).isascii():  # the encoder's own error would quote the password
                raise Undelivered("the username and password of `smtp` must be ASCII")
            server.login(smtp.username, smtp.password)
        server.send_message(message)


def _words(event: Event, body: str) -> Iterator[str]:
    """The subject, and then the lines."""
    if event["type"] in ("alert", "recovered"):
        state = "has recovered" if event["type"] == "recovered" else f"needs attention: {event['trouble']}"
        yield f"{event['subject']} {state}"
        yield f"{event['message']}\n\nProject: {event['project']}"
        return
    name, version = event["resource_id"], event["version"]
    meta = msgspec.json.decode(msgspec.json.decode(body, type=dict[str, msgspec.Raw])["meta"], type=Meta)
    match event["type"]:
        case "published":
            yield f"{name} {version} is published"
            yield from _figures(meta)
            yield f"Download: {event['download_url']}"
        case "deprecated":
            yield f"{name} {version} is deprecated"
            yield f"Please stop using version {version} of {name}. {event['reason']}".strip()
        case "held":
            yield f"{name} is held for review"
            yield f"A new version of {name} was not published: {'; '.join(event['reasons'])}.\n"
            yield from _figures(meta)
            yield f"Duplicate rate: {float(event['duplicate_rate']):.1%}"
            yield "Worst fields, by missing values and failed rules:" + " none" * (not event["worst_fields"])
            yield from (f"  {_one_line(field)}: {count:,}" for field, count in event["worst_fields"].items())
            yield f"\nReport: {event['report']}\nRelease it: seed publish {name}\nDrop it: seed publish {name} --reject"
        case "surge":
            yield f"{name}: a surge of {event['matches']:,} matching rows"
            yield f"Version {version} has {event['matches']:,} new matching rows, where {event['usual']} are usual.\n"
        case _:
            yield f"{name}: {counted(event['matches'], 'new matching row')}"
    for row in event.get("rows", [])[:_ROWS_SHOWN]:
        yield from (_one_line(f"{field}: {value}") for field, value in row.items() if value is not None)
        yield ""
    if event.get("matches", 0) > _ROWS_SHOWN:
        yield f"The other {event['matches'] - _ROWS_SHOWN:,} are in the package: {event['download_url']}"


def _figures(meta: Meta) -> Iterator[str]:
    yield f"Rows: {meta.rows:,}"
    if meta.quality_score is not None:
        shares = ", ".join(f"{share} {value:g}" for share, value in meta.quality.items())
        yield f"Quality: {meta.quality_score:g}" + (f" ({shares})" if shares else "")
    yield f"Change since {meta.previous_version}: {meta.changes}" if meta.changes else "This is the first version."


def _one_line(text: str) -> str:
    return excerpt(text, 500)
