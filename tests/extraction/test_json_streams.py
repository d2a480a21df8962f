import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from tests.support.reading import hint, opened, read

AWKWARD = st.text('a"\\[]{},:\n é', max_size=8)
RECORDS = st.lists(st.fixed_dictionaries({"v": AWKWARD, "rows": st.lists(st.lists(AWKWARD, max_size=2), max_size=2)}))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr("seed_assets.extraction.decoding.BLOCK_BYTES", 64)

    def save(text, encoding="utf-8"):
        (tmp_path / "large").write_bytes(text.encode(encoding))
        return tmp_path / "large"

    return save


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(RECORDS, st.sampled_from([None, 1]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_file_read_in_pieces_gives_what_it_gives_whole(saved, records, indent, encoding):
    envelope = {"meta": {"rows": [0]}, "note": '"rows": [', "d": {"rows": records}, "zone": "Z"}
    for body, selector in ((records, ()), (envelope, "d.rows")):
        text, fields = json.dumps(body, indent=indent, ensure_ascii=False), {"v": None, "rows": None}
        fields |= {"zone": "$.zone"} if selector else {}
        assert read(saved(text, encoding), fields, list_selector=selector) == read(text, fields, list_selector=selector)


@pytest.mark.parametrize("line", ['{"id": %d}', "[%d]", '{"id": %d, "pad": "' + "x" * 70_000 + '"}'], ids=range(3))
def test_json_lines_stream(saved, line):
    count = 3 if len(line) > 100 else 200
    path = saved("\n".join(line % n for n in range(count)))
    assert read(path, {"id": ["id", "[0]"]}) == {"id": [str(n) for n in range(count)]}


def test_a_file_larger_than_the_limit_on_memory_is_read_in_pieces(saved):
    path = saved(json.dumps({"rows": [{"id": n} for n in range(300)], "next": "/2"}))
    options = {"list_selector": "rows", "limits": {"reply_bytes": 500}}
    assert read(path, **options) == {"id": [str(n) for n in range(300)]}
    assert opened(path, **options).value("rows[-1].id") == "299"
    assert "next_url" in hint(path, **options)
    with pytest.raises(SourceError, match=r"limits\.reply_bytes"):
        read(path, **options | {"list_selector": "rows[0]"})


@pytest.mark.parametrize(
    ("end", "message"),
    [("", "cut off"), ("oops, 1]", "line 101"), ("]", "malformed"), ("1}", "malformed"), ("1] x", "malformed")],
)
def test_a_fault_late_in_a_file_is_found(saved, end, message):
    with pytest.raises(SourceError, match=message):
        read(saved("[" + '{"id": 1},\n' * 100 + end))
