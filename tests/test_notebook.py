import shutil
from pathlib import Path

import nbformat

REPOSITORY = Path(__file__).parent.parent


def test_the_notebook_runs_on_the_example(folder):
    folder.seed("init", ".")
    project = folder.load()
    for id in project.sources:
        folder.collect(id)
    for name in project.datasets:
        folder.build(name)
    shutil.copytree(REPOSITORY / "notebooks", folder.root / "notebooks")

    folder.command("jupyter-execute", "--inplace", "notebooks/airports.ipynb")
    cells = nbformat.read(folder.root / "notebooks/airports.ipynb", as_version=4).cells
    shown = [cell.outputs[-1].data["text/plain"] for cell in cells if cell.cell_type == "code"]
    assert "1048" in shown[1]
    assert not any(" 0 rows" in table for table in shown)
