"""The names that a shell offers for an argument."""

import click


def sources(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from seed_assets.config.loading import load_project

    return [id for id in load_project().sources if id.startswith(typed)]


def datasets(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from seed_assets.config.loading import load_project

    return [name for name in load_project().datasets if name.startswith(typed)]


def both(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return sorted({*sources(context, parameter, typed), *datasets(context, parameter, typed)})
