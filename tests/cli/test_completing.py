import subprocess

import pytest

from tests.support.folder import BIN


@pytest.mark.parametrize(
    ("line", "offered"), [("seed val", ["validate"]), ("seed repair s", ["shop"]), ("seed run s", ["sales", "shop"])]
)
def test_bash_completes_commands_and_names(folder, line, offered):
    folder.csv("shop", "a\n1\n", target_dataset="sales")
    script = f"""
        eval "$(_SEED_COMPLETE=bash_source seed)"
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}
        _seed_completion seed; echo "${{COMPREPLY[@]}}"
    """
    env = folder.env | {"PATH": f"{BIN}:{folder.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=folder.root, env=env, capture_output=True, text=True)
    assert done.stdout.split() == offered, done.stderr
