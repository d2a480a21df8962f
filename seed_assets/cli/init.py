"""`seed init`: a new project that holds the example."""

import os
import shlex
from pathlib import Path

import click

from seed_assets.errors import ConfigError

_IGNORED = """\
.env

# What a run writes.
/data/raw/
/data/clean/
/data/state/
/data/inbox/
/data/packages/
/data/output/
/data/warehouse.duckdb*
"""


@click.command()
@click.argument("folder", metavar="[DIR]", envvar="SEED_HOME", default=".", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Write a new project, with an example that runs offline.

    DIR is SEED_HOME or the current folder by default. No file is ever overwritten.

    \b
    Example:
      seed init flights
    """
    from seed_assets.config.schema import editor_settings, schema_files

    files = _example() | schema_files() | editor_settings() | {Path(".gitignore"): _IGNORED.encode()}
    try:
        present = {name for name in files if os.path.lexists(folder / name)}
        changed = sorted(name for name in present if (folder / name).read_bytes() != files[name])
        if clashes := [name for name in changed if name.parts[0] in ("config", "data")]:
            raise ConfigError(f"{folder / clashes[0]} exists, so nothing was written; give `seed init` a new folder")
        for name in files.keys() - present:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(files[name])
    except OSError as error:
        raise ConfigError(f"{error.filename or folder} cannot be written: {error.strerror}") from None
    click.echo(f"{folder.resolve()} is a project. Its example is in config/.")
    for name in changed:
        advice = ": have it ignore .env and what a run writes in data/" if name.name == ".gitignore" else ""
        click.echo(f"Your {name} was kept{advice}.")
    steps = [
        *([] if folder.resolve() == Path.cwd() else [f"cd {shlex.quote(str(folder))}"]),
        "seed run",
        'seed sql "SELECT * FROM daily ORDER BY cancelled DESC LIMIT 5"',
        "seed ui",
    ]
    click.echo("\n  ".join(["\nNext:", *steps]))


def _example() -> dict[Path, bytes]:
    """A wheel has it inside the package; in a checkout it is the repository's own project."""
    package = Path(__file__).resolve().parent.parent
    home = package / "example" if (package / "example").is_dir() else package.parent
    for_dagster = [home / "workspace.yaml", home / "dagster.yaml"]
    paths = [*for_dagster, *home.glob("config/**/*.yaml"), *home.glob("data/example/**/*.*")]
    return {path.relative_to(home): path.read_bytes() for path in paths}
