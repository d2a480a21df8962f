"""The `seed` command: finds a subcommand only when it is asked for, and turns errors into exit statuses."""

import importlib
import importlib.util
import sys
from typing import TYPE_CHECKING, Any

import click

from seed_assets.errors import ConfigError, SeedError

if TYPE_CHECKING:
    from seed_assets.config.project import Project

COMMANDS = (
    "init",
    "add",
    "validate",
    "schema",
    "run",
    "sql",
    "ui",
    "status",
    "preview",
    "repair",
    "why",
    "prune",
    "crawl",
    "worker",
    "publish",
    "deprecate",
    "pull",
    "serve",
    "token",
    "leave",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if importlib.util.find_spec(f"seed_assets.cli.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"seed_assets.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            from seed_assets.config.mistakes import suggestion

            ctx.fail(f'no such command "{args[0]}"{suggestion(args[0], known, "commands")}')
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            # Here click still handles a closed pipe; at exit Python would print a traceback.
            sys.stdout.flush()
        except SeedError as error:
            from seed_assets.cli.terminal import printable
            from seed_assets.config.secrets import redact

            click.echo("\n".join(map(printable, redact(str(error)).split("\n"))), err=True)
            ctx.exit(2 if isinstance(error, ConfigError) else 1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        return result


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="seed-assets", message="seed %(version)s")
def main() -> None:
    """Describe a website, API or file in YAML; get a clean, checked, joined dataset.

    The project is the current folder, or SEED_HOME.

    \b
    Example:
      seed init flights && cd flights
      seed run
      seed sql "SHOW TABLES"
    """


def sound_project() -> "Project":
    """The project, or one ConfigError with all of its mistakes."""
    from seed_assets.config.loading import load_project

    project = load_project()
    if project.errors:
        raise ConfigError("\n".join(map(str, project.errors)))
    return project


def project_at_hand() -> "Project":
    """The project, whatever mistakes its files have; ConfigError if there is none."""
    from seed_assets.config.loading import load_project, require_project

    require_project((project := load_project()).root)
    return project
