"""`seed init`, `seed validate` and what all commands share."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from seed_assets.cli.main import main
from tests.support.folder import BIN

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture
def seed(folder, monkeypatch):
    monkeypatch.chdir(folder.root)
    monkeypatch.delenv("SEED_HOME", raising=False)

    def run(*words, status=0):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_a_new_project_is_valid_and_ignores_what_the_repository_ignores(seed, folder, monkeypatch):
    assert "cd 'my data/new'" in seed("init", "my data/new")
    project = folder.root / "my data/new"
    monkeypatch.setenv("SEED_HOME", str(project))
    assert "2 sources and 2 datasets" in seed("validate")
    assert "seed_assets.definitions" in (project / "workspace.yaml").read_text()
    ignored = set((project / ".gitignore").read_text().splitlines())
    assert {".env", "/data/raw/"} <= ignored <= set((REPOSITORY / ".gitignore").read_text().splitlines())
    assert sum(path.stat().st_size for path in project.rglob("*") if path.is_file()) < 2_000_000


def test_init_twice_is_harmless_and_keeps_a_gitignore(seed, folder):
    folder.write(".gitignore", "mine\n")
    seed("init")
    assert "Your .gitignore was kept" in seed("init", ".")
    assert (folder.root / ".gitignore").read_text() == "mine\n"


def test_init_writes_nothing_beside_a_config_that_it_would_overwrite(seed, folder):
    folder.write("config/sources/weather.yaml", "mine")
    assert "weather.yaml exists" in seed("init", status=2)
    assert [path.read_text() for path in folder.root.rglob("*") if path.is_file()] == ["mine"]


def test_init_into_a_file_is_a_plain_error(seed, folder):
    assert "cannot be written" in seed("init", folder.write("notes.txt", ""), status=2)


def test_the_example_has_a_suspect_row_a_filled_gap_and_a_blizzard(seed, folder):
    seed("init")
    assert [folder.collect(id).status for id in ("weather", "delays")] == ["ok", "ok"]
    assert [folder.build(name).rows for name in ("airport_hours", "daily")] == [28 * 24 * 3, 28]
    assert folder.rows("SELECT airport, wind_speed FROM airport_hours WHERE _suspect") == [("EWR", 1048.36)]
    assert folder.values("SELECT count(*) FROM airport_hours WHERE temp_imputed") == [6]
    assert folder.values("SELECT DISTINCT field FROM quality.holes") == ["pressure"]
    assert folder.values("SELECT day(date) FROM daily ORDER BY cancelled DESC LIMIT 2") == [8, 9]


def test_validate_lists_every_mistake_and_no_terminal_escape(seed, folder):
    folder.write("config/sources/a.yaml", 'source_type: "\\e]0;x\\a"\nurl: a\nzzz: 1\n')
    folder.write("config/datasets/b.yaml", "\nsql: SELEC 1\n")
    lines = seed("validate", status=2).splitlines()
    places = ["config/sources/a.yaml:1:", "config/sources/a.yaml:3:", "config/datasets/b.yaml:2:"]
    assert [line.split()[0] for line in lines] == places
    assert "\\x1b]0;x\\x07" in lines[0]


def test_validate_imports_nothing_heavy(folder):
    folder.source("a", "api", "a.json", schedule="hourly", parse_rule={"fields": [{"name": "a", "regex": "a+"}]})
    script = "import sys; from seed_assets.cli.main import main; main(['validate'], standalone_mode=False); "
    script += "print([name for name in ('dagster', 'polars', 'duckdb', 'requests') if name in sys.modules])"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder.root, env=folder.env, capture_output=True)
    assert done.stdout.splitlines() == [b"The config is valid: 1 source and 0 datasets.", b"[]"]


def test_the_version_is_the_packages(seed):
    assert f'version = "{seed("--version").split()[1]}"' in (REPOSITORY / "pyproject.toml").read_text()


def test_a_mistyped_command_gets_the_nearest_one(seed):
    assert 'did you mean "validate"' in seed("valdiate", status=2)


def test_ctrl_c_ends_a_command_without_a_traceback(folder):
    pipe = folder.root / "config/settings.yaml"
    pipe.parent.mkdir()
    os.mkfifo(pipe)
    command = subprocess.Popen([BIN / "seed", "validate"], cwd=folder.root, env=folder.env, stderr=subprocess.PIPE)
    with command, pipe.open("w"):  # opens once the command is reading
        command.send_signal(signal.SIGINT)
        assert (command.stderr.read(), command.wait()) == (b"Interrupted.\n", 130)
