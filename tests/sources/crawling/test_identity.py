from hypothesis import given
from hypothesis import strategies as st

from seed_assets.sources.crawling.identity import Identity

PLAIN = Identity(())


@given(st.lists(st.from_regex(r"[a-c]=[0-9]?", fullmatch=True), max_size=5), st.data())
def test_query_order_fragment_and_ignored_parameters_make_no_other_page(pairs, data):
    mixed = "&".join(data.draw(st.permutations([*pairs, "utm_id=1"])))
    assert Identity(["utm_*"]).of(f"http://h/p?{mixed}#top") == PLAIN.of(f"https://h/p?{'&'.join(pairs)}")


def test_method_body_case_and_escaped_separators_do_make_another():
    urls = ["h/a", "h/A", "h/a/", "h/a/b", "h/a%2Fb", "h/a?b=1&c", "h/a?b=1%26c", "h:81/a"]
    others = [PLAIN.of("http://h/a", "POST"), PLAIN.of("http://h/a", "POST", b"1")]
    assert len({*(PLAIN.of(f"http://{url}") for url in urls), *others}) == len(urls) + 2
