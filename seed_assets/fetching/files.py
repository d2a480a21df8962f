"""Local files in place of URLs: globs, and reading one as if it were a reply."""

import glob
import os
import re
import stat
import time
from pathlib import Path

from seed_assets.fetching.bodies import IN_MEMORY, SizeLimit
from seed_assets.fetching.failures import failure
from seed_assets.fetching.messages import Outcome, Request, Response

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")


def is_remote(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def has_scheme(url: str) -> bool:
    return _SCHEME.match(url) is not None


def expand(root: Path, pattern: str) -> list[str]:
    """A plain path comes back even if there is no such file; a glob may match nothing."""
    if pattern.startswith("~/"):
        pattern = str(Path(pattern).expanduser())
    if glob.escape(pattern) == pattern or os.path.lexists(root / pattern):
        return [_shown(root, pattern)]
    found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 (Path.glob takes hidden files too)
    # Office keeps a `~$` file beside each document that is open.
    return sorted({_shown(root, p) for p in found if not (root / p).is_dir() and not Path(p).name.startswith("~$")})


def _shown(root: Path, path: str) -> str:
    if has_scheme(path):
        return path
    whole = root / path
    return str(whole.relative_to(root) if whole.is_relative_to(root) else whole)


def read(root: Path, request: Request, limit: SizeLimit) -> Outcome:
    """A missing file has the status 404, so that it ends a walk or is a dead link just as a missing page is."""
    name, path, started = request.url, root / request.url, time.time()
    try:
        if refusal := _refusal(root, request):
            return Outcome(None, failure(name, refusal), forbidden=True)
        about = path.stat()
        if not stat.S_ISREG(about.st_mode):
            return Outcome(None, failure(name, "is not a file; for the files in a folder, use a glob such as *.csv"))
        if about.st_size > limit.size:
            return Outcome(None, failure(name, limit.complaint))
        with path.open("rb") as file:
            body = path if about.st_size > IN_MEMORY else file.read()
    except (FileNotFoundError, NotADirectoryError):
        return Outcome(Response(name, 404, started, 0), failure(name, "no such file"))
    except OSError as error:
        return Outcome(None, failure(name, f"cannot be read: {error.strerror}"))
    except (ValueError, RuntimeError):  # A NUL in the name, or a loop of symbolic links.
        return Outcome(None, failure(name, "is no path of a file"))
    return Outcome(Response(name, 200, started, (time.time() - started) * 1000, body=body))


def _refusal(root: Path, request: Request) -> str | None:
    path, parent = root / request.url, request.linked_from
    if parent is not None and is_remote(parent):
        return f"not followed: a link from {parent} must be http or https"
    if has_scheme(request.url) and not os.path.lexists(path):
        return "only http, https and the paths of files can be read"
    if parent is not None and not path.resolve().is_relative_to(root.resolve()):
        return f"not followed: a link from {parent} must stay inside the project"
    return None
