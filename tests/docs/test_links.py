"""Links lead somewhere, and every page can be found."""

import os
import re
from urllib.parse import unquote

import pytest

from tests.support.manual import DOCS, PAGES, ROOT, anchors, blocks, links, spans


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = os.path.normpath(ROOT / page / ".." / path) if path else ROOT / page
    return (ROOT / target).exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    own = [link for link in links(page) if not link.startswith("https://")]
    assert [link for link in own if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_scripts_that_a_page_names_exist(page):
    code = " ".join([*spans(page), *(block.text for block in blocks(page))])
    named = re.findall(r"(?<![\w/])(?:benchmarks|scripts|deploy|notebooks)/[\w./-]+", code)
    assert [path for path in named if not (ROOT / path).exists() and not path.endswith(".env")] == []


def test_the_readme_lists_every_page():
    assert set(DOCS) - set(links("README.md")) == set()


def test_the_limits_page_leads_to_every_pages_limits():
    wanted = {f"{page.removeprefix('docs/')}#limits" for page in DOCS if "limits" in anchors(page)}
    assert wanted - set(links("docs/limits.md")) <= {"limits.md#limits", "yaml.md#limits", "performance.md#limits"}
