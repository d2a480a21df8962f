import shutil
import subprocess

import pytest

from tests.support.folder import BIN, Folder
from tests.support.manual import ROOT, blocks


@pytest.fixture(scope="session")
def shell():
    """Runs a script in a folder with `seed` on its path. Gives its output, and the folder that it ended in."""

    def run(folder, script):
        env = folder.env | {"PATH": f"{BIN}:{folder.env['PATH']}"}
        script = f"{script}\nstatus=$?; pwd; exit $status"
        done = subprocess.run(["bash", "-ec", script], cwd=folder.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        output, _, ended_in = done.stdout.rstrip("\n").rpartition("\n")
        return output, Folder(folder.root / ended_in)

    return run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory, shell):
    """The repository's own project, after the README's first command."""
    folder = Folder(tmp_path_factory.mktemp("checkout"))
    for part in ("config", "data/example"):
        shutil.copytree(ROOT / part, folder.root / part)
    shell(folder, blocks("README.md")[0].text.splitlines()[0].removeprefix("uv run "))
    return folder


@pytest.fixture
def example(checkout, folder, monkeypatch):
    """A copy of that to change, as the current folder."""
    shutil.copytree(checkout.root, folder.root, dirs_exist_ok=True)
    monkeypatch.chdir(folder.root)
    monkeypatch.delenv("SEED_HOME", raising=False)
    return folder
