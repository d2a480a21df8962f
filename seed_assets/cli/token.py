"""`seed token`: makes, lists and revokes the tokens of `seed serve`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from seed_assets.cli.main import project_at_hand
from seed_assets.cli.terminal import printable

if TYPE_CHECKING:
    from seed_assets.server.tokens import Role

_DAY = 86_400


@click.group("token")
def command() -> None:
    """Make, list and revoke tokens for the catalogue and the API.

    \b
    Example:
      seed token create --name ana --team sales
    """


@command.command()
@click.option("--name", required=True, help="Whose it is, as the audit log will say.")
@click.option("--team", required=True, help="The team whose datasets it sees.")
@click.option("--role", type=click.Choice(["reader", "publisher", "admin"]), default="reader", show_default=True)
@click.option(
    "--ttl",
    type=click.IntRange(1, 3650 * _DAY),
    default=90 * _DAY,
    metavar="SECONDS",
    help="How long it lasts; by default 90 days.",
)
def create(name: str, team: str, role: "Role", ttl: int) -> None:
    """Print a new token. It cannot be shown again.

    \b
    Example:
      TOKEN=$(seed token create --name nightly --team shop --role publisher --ttl 86400)
    """
    from seed_assets.publishing import audit
    from seed_assets.server import tokens

    root = project_at_hand().root
    token, text = tokens.create(root, name, team, role, ttl)
    audit.record(root, None, "create_token", token.name, id=token.id, team=token.team, role=role)
    click.echo(text)
    click.echo(f"Its id is {token.id}, and it lasts until {_when(token.expires_at)}.", err=True)


@command.command("list")
def list_tokens() -> None:
    """Show each token's id, holder and state.

    \b
    Example:
      seed token list
    """
    from seed_assets.cli import columns
    from seed_assets.server import tokens

    if not (found := tokens.list_all(project_at_hand().root)):
        click.echo("There are no tokens; `seed token create` makes one.")
    columns.show(
        ("Id", "Name", "Team", "Role", "State", "Created", "Expires"),
        [(t.id, t.name, t.team, t.role, t.state, _when(t.created_at), _when(t.expires_at)) for t in found],
    )


@command.command()
@click.argument("which", metavar="ID|NAME")
def revoke(which: str) -> None:
    """End a token, or all with that name, and their sessions, at once.

    \b
    Example:
      seed token revoke ana
    """
    from seed_assets.server import tokens

    if not (ended := tokens.revoke(project_at_hand().root, which)):
        click.echo("It had ended already.")
    for token in ended:
        click.echo(printable(f"Revoked {token.id} ({token.name}, {token.team})."))


def _when(instant: float) -> str:
    return f"{datetime.fromtimestamp(instant, UTC):%Y-%m-%d %H:%M %Z}"
