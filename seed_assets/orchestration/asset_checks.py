"""Rules as Dagster's asset checks. They warn and never block: a suspect row does not fail a run."""

from collections.abc import Iterable, Sequence

import dagster as dg

from seed_assets.checks.rules import Rule
from seed_assets.config.secrets import redact


def specs(asset: dg.AssetKey, rules: Iterable[Rule]) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(rule.id, asset=asset, description=redact(rule.description)) for rule in rules]


def evaluation(asset: dg.AssetKey, rule: Rule, failed: int, examples: Sequence[str] = ()) -> dg.AssetCheckEvaluation:
    metadata: dict[str, int | str] = {"failed_rows": failed}
    if examples:
        metadata["examples"] = "; ".join(examples)
    return dg.AssetCheckEvaluation(
        asset_key=asset,
        check_name=rule.id,
        passed=not failed,
        metadata=metadata,
        severity=dg.AssetCheckSeverity.WARN,
        description=f"{failed:,} {'row fails' if failed == 1 else 'rows fail'}." if failed else None,
    )
