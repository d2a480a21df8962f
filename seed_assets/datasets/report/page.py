"""`report_….html`: one file with no script and nothing to fetch."""

import contextlib
import functools
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from seed_assets.config.dataset import Dataset
from seed_assets.config.secrets import redact
from seed_assets.datasets.report import drawing
from seed_assets.datasets.workspace import Workspace

if TYPE_CHECKING:
    import jinja2


def write_report(work: Workspace, dataset: Dataset, head: Mapping[str, Any], files: Mapping[str, str]) -> Path:
    page = _template().render(
        head,
        config=dataset,
        description=redact(dataset.description),
        files=files,
        when=functools.partial(_local, ZoneInfo(dataset.timezone)),
    )
    file = work.folder / "report.html"
    file.write_text(page, encoding="utf-8")
    return file


def _local(zone: ZoneInfo, time: object) -> object:
    """An instant by the dataset's clock; any other value as it is."""
    if isinstance(time, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", time):
        with contextlib.suppress(ValueError, OverflowError):
            return _local(zone, datetime.fromisoformat(time))
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}" if isinstance(time, datetime) else time


@functools.cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters |= {"figure": drawing.figure, "percent": drawing.percent}
    environment.globals["draw"] = drawing
    return environment.get_template("report.html")
