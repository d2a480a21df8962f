"""The tutorial and the READMEs, followed from top to bottom in a real shell."""

import re
import shlex
import tomllib

from tests.support.manual import READMES, ROOT, blocks, links, spans

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def comparable(text):
    """Its lines, without the widths of columns and the date in a version."""
    return [" ".join(re.sub(r"\b20\d{6}(\d\d)\b", r"TODAY\1", line).split()) for line in text.splitlines()]


def test_the_tutorial_runs_and_prints_what_it_shows(folder, shell):
    output = ""
    for block in blocks("docs/tutorial.md"):
        if block.language == "sh":
            output, folder = shell(folder, block.text)
        elif block.language == "yaml":
            folder.write(block.file, block.text)
        else:
            printed = iter(comparable(output))
            assert [line for line in comparable(block.text) if line not in printed] == [], f"{block}\n{output}"
    assert (folder.root / "copy/meta.json").exists()


def test_the_readmes_commands_run_in_order(checkout, example, shell):
    first, installing, asking = (block.text.splitlines() for block in blocks("README.md", language="sh"))
    assert [shlex.split(line, comments=True) for line in (first[1], installing[0], asking[-1])] == [
        ["uv", "run", "pytest"],
        ["uv", "tool", "install", "."],
        ["uv", "run", "seed", "ui"],
    ], "only these are not run here"
    assert list(checkout.root.glob("data/output/airport_hours/report_*.html"))
    _, elsewhere = shell(example, "\n".join(installing[1:]))
    assert elsewhere.root != example.root
    assert elsewhere.values("SELECT count(*) FROM daily") == [28]
    answers = [shell(example, line.removeprefix("uv run "))[0] for line in asking[:-1]]
    assert all("EWR" in answer and "above the max of 150" in answer for answer in answers)


def test_the_readmes_yaml_finds_the_wind_that_it_tells_of(example):
    for block in blocks("README.md", language="yaml"):
        example.write(block.file, block.text)
    assert (example.collect("weather").status, example.build("airport_hours").status) == ("ok", "ok")
    assert example.rows("SELECT airport, wind_speed FROM airport_hours WHERE _suspect") == [("EWR", 1048.36)]


def test_the_readme_names_every_extra():
    assert set(PROJECT["optional-dependencies"]) <= set(spans("README.md"))


def test_the_chinese_readme_has_the_same_code_and_links():
    def substance(page):
        code = [re.sub(r" +# .*", "", block.text) for block in blocks(page)]
        return code, set(spans(page)), [link for link in links(page) if link not in READMES]

    assert substance("README.zh.md") == substance("README.md")


def test_the_changelog_starts_with_this_version():
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == PROJECT["version"]
