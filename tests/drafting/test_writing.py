import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.reading import read_document
from seed_assets.drafting.writing import comment, inline
from seed_assets.errors import ConfigError
from tests.support import shop
from tests.support.site import Answer

AWKWARD = st.lists(
    st.sampled_from(
        ["${HOME}", "$", "${", "{a}", "\n", "\r", "\x85", "\u2028", " #", ": ", "'", '"', "\\", "null", "1"]
    )
    | st.text(st.characters(exclude_categories=["Cs"]), max_size=3),
    min_size=1,
).map("".join)


@given(AWKWARD)
def test_any_text_is_read_back_as_itself_and_ends_no_comment(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text("\n".join([*comment(text), f"a: {inline({'b': text})}", f"c: {inline(text, in_brackets=False)}"]))
    document = read_document(path, "written.yaml", {})
    assert (document.data, document.mistakes) == ({"a": {"b": text}, "c": text}, [])


def test_keys_that_look_like_config_stay_keys(add, collected, site):
    add(site.page("/data", [{"${HOME}": "a\nurl: x", "{value}": "${PATH}", "no": "x"}] * 2))
    assert collected('home, value, "no"', "LIMIT 1") == [("a\nurl: x", "${PATH}", "x")]


def test_secrets_go_to_a_private_env_file_and_nowhere_else(add, collected, site, folder):
    secret = "s3cr3t%2Bk3y99"

    def serve(visit):
        if visit.query["api_key"] != "s3cr3t+k3y99" or "Authorization" not in visit.headers:
            return Answer("", 401)
        number = int(visit.query.get("n", 1))
        pager = f'<a href="?api_key={secret}&n=2">2</a>'
        return shop.cards(range(5 * number, 5 * number + 5), pager) if number < 3 else Answer("", 404)

    site.page("/list", serve)
    folder.write(".env", "DRAFTED_API_KEY=another")
    add(site.url.replace("//", "//ann:hunter2%27s@") + f"/list?api_key={secret}&sort_key=name")
    text = (folder.root / "config/sources/drafted.yaml").read_text()
    assert "s3cr3t" not in text
    assert "hunter2" not in text
    assert "sort_key=name" in text
    assert (folder.root / ".env").read_text().startswith("DRAFTED_API_KEY=another\n")
    assert stat.S_IMODE((folder.root / ".env").stat().st_mode) == 0o600
    assert collected() == [(10,)]


@pytest.mark.parametrize("name", ["drafted.yaml", "old/Drafted.yml"])
def test_no_file_is_overwritten(add, folder, site, name):
    folder.write(f"config/sources/{name}", "# mine")
    with pytest.raises(ConfigError, match="exists"):
        add(site.page("/", [{"id": 1}]))
    assert (folder.root / "config/sources" / name).read_text() == "# mine"


def test_the_command_works_in_an_empty_folder_and_shows_rows_and_other_candidates(folder, site):
    url = site.page("/", shop.cards(range(6)))
    assert "list_selector" in folder.seed("add", url, "--name", "shop", "--dry-run").stdout
    assert not (folder.root / "config").exists()
    assert "--name" in folder.seed("add", url, "--name", "../shop", status=2).stderr
    shown = folder.seed("add", url, "--name", "shop").stdout
    assert "--pick 2" in shown
    assert shop.name(3) in shown


@pytest.mark.parametrize("echo", ["", "&token=t0k3n%2Bfor%2Fall"])
def test_a_key_goes_with_next_links_whether_or_not_they_repeat_it(add, collected, site, folder, echo):
    def serve(visit):
        if visit.query.get("token") != "t0k3n+for/all":
            return Answer("", 401)
        at = int(visit.query.get("at", 0))
        return {"next": f"?at={at + 1}{echo}" if at < 2 else None, "data": [{"id": at}]}

    config = add(site.page("/a1b2c3d4e5f6g7h8i9j0k1l2m3/list", serve) + "?token=t0k3n%2Bfor%2Fall")
    assert "t0k3n" not in str(config)
    assert "a1b2c3" not in str(config)
    assert collected() == [(3,)]
