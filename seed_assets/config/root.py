"""Which folder is the project. It imports no models, so that a command can ask before it loads them."""

import os
from pathlib import Path


def project_root(given: Path | None = None) -> Path:
    return Path(given or os.environ.get("SEED_HOME") or ".").expanduser().resolve()
