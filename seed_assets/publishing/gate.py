"""Whether a version must be seen by a person before it goes out, and what that person is told."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from seed_assets.config.publishing import Publish
from seed_assets.datasets.results import DatasetResult
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.versions import Findings

_WORST = 5


def objections(rules: Publish, meta: Meta, latest: Meta | None) -> Iterator[str]:
    score = meta.quality_score or 0.0
    # The same rows have been let through at this score already.
    accepted = latest is not None and latest.sha256 == meta.sha256 and score >= (latest.quality_score or 0.0)
    if rules.min_quality is not None and score < rules.min_quality and not accepted:
        yield f"its quality of {score:g} is under min_quality ({rules.min_quality:g})"
    if latest is None:
        return
    if latest.rows and (latest.rows - meta.rows) / latest.rows > rules.max_shrink:
        lost = f"{latest.rows - meta.rows:,} of the {latest.rows:,} rows of {latest.version}"
        yield f"it loses {lost}, more than max_shrink ({rules.max_shrink:g})"
    if dropped := [field for field in latest.types if field not in meta.types]:
        yield f"it drops the field{'s' * (len(dropped) > 1)} {', '.join(dropped)}"


def findings_of(root: Path, result: DatasetResult, reasons: tuple[str, ...]) -> Findings:
    with (root / result.files["result"]).open("rb") as file:
        head = msgspec.json.decode(file.readline().rstrip(b",\n") + b"}")  # all but the records is on the first line
    faults = Counter({field["name"]: field["missing"] for field in head["statistics"]["fields"]})
    for issue in head["quality"]["issues"]:
        if issue["rule"] != "type" or issue["field"] not in faults:  # a value that was not cast is missing already
            faults[issue["field"] or issue["rule"]] += issue["count"]
    accounts = head["quality"]["sources"]
    collapsed = sum(account["duplicates"] for account in accounts) / max(1, sum(a["records"] for a in accounts))
    rate = round(max(collapsed, 1 - result.shares["uniqueness"]), 6)
    return Findings(reasons, dict((+faults).most_common(_WORST)), rate, result.files["report"])
