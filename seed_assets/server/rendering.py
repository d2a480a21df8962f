"""Templates to pages. Every value is escaped, and none is ever marked as safe."""

from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import jinja2
import msgspec
from jinja2.runtime import Context
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from seed_assets.wording import counted, shortened

_LONGEST_CELL = 300
_ENCODER = msgspec.json.Encoder(decimal_format="number")
# Named by a word in the URL, so that a link cannot put words of its own on a page.
_NOTICES = {
    "published": "The version is published, and its subscribers are being told.",
    "rejected": "The held version is dropped.",
    "deprecated": "The version is deprecated, and its subscribers are being told.",
    "shared": "The list of teams is saved.",
    "unsubscribed": "The subscription has ended.",
    "uploaded": "The file is in the inbox; the source's next run reads it.",
    "removed": "The file is removed.",
    "started": "The run has started.",
    "saved": "The source is saved.",
    "deleted": "The source is deleted.",
}

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("seed_assets.server"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    caller = getattr(request.state, "caller", None)
    common = {
        "caller": caller,
        "path": request.scope["path"],
        "zone": caller.project.settings.timezone if caller else "UTC",
        "notice": _NOTICES.get(request.query_params.get("done", "")),
        "problem": None,
    }
    return HTMLResponse(templates.get_template(template).render(common | values), status)


def see_other(path: str, done: str) -> RedirectResponse:
    return RedirectResponse(f"{path}?done={done}", 303)


@jinja2.pass_context
def _when(context: Context, instant: datetime | None, form: str = "%Y-%m-%d %H:%M %Z") -> str:
    return instant.astimezone(ZoneInfo(context["zone"])).strftime(form) if instant else "–"


def _text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}" if abs(value.adjusted()) < 40 else str(value)
    return value if isinstance(value, str) else _ENCODER.encode(value).decode()


def _cell(value: Any) -> str:
    return shortened(_text(value), _LONGEST_CELL)


def _percent(share: float | None) -> str:
    """Only a perfect score reads 100%."""
    return "–" if share is None else "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def _query(parameters: dict[str, Any]) -> str:
    return urlencode({n: v if isinstance(v, list) else _text(v) for n, v in parameters.items()}, doseq=True)


templates.filters |= {
    "when": _when,
    "cell": _cell,
    "percent": _percent,
    "query": _query,
    "count_of": counted,
    "grouped": "{:,}".format,
}
