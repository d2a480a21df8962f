"""`seed schema`: completion and checks for the YAML files in an editor."""

import click

from seed_assets.errors import ConfigError


@click.command()
def command() -> None:
    """Write JSON Schemas for completion in editors.

    They go in config/.schemas/. Run it again after an upgrade; `seed init` has done it once.

    \b
    Example:
      seed schema
    """
    from seed_assets.config.loading import require_project
    from seed_assets.config.root import project_root
    from seed_assets.config.schema import FOLDER, editor_settings, schema_files
    from seed_assets.storage.files import write_whole

    root = project_root()
    require_project(root)
    [(settings, content)] = editor_settings().items()
    new = {} if (root / settings).exists() else {settings: content}
    try:
        for name, written in (schema_files() | new).items():
            write_whole(root / name, written)
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be written: {error.strerror}") from None
    click.echo(f"The schemas are in {FOLDER}.")
    if not new and FOLDER.name.encode() not in (root / settings).read_bytes():
        click.echo(f"Your {settings} was kept. To use them there, add:\n{content.decode()}")
