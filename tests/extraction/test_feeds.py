import pytest

from seed_assets.errors import SourceError
from tests.support.reading import present, read

DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
FEEDS = {
    "rss 2": """<rss><channel><title>Feed</title><item><guid>1</guid><title>T</title><link>http://a.test/1</link>
        <pubDate>when</pubDate><description>S</description></item></channel></rss>""",
    "rss 1": f"""<rdf:RDF xmlns:rdf="urn:rdf" xmlns="http://purl.org/rss/1.0/" {DC}><channel/><item rdf:about="1">
        <title>T</title><link>http://a.test/1</link><dc:date>when</dc:date><description>S</description></item></rdf:RDF>""",
    "atom": """<feed xmlns="http://www.w3.org/2005/Atom"><entry xml:base="http://a.test/"><id>1</id><title>T</title>
        <link rel="edit" href="/e"/><link href="1"/><updated>when</updated><content>S</content></entry></feed>""",
    "json": {
        "version": "https://jsonfeed.org/version/1.1",
        "items": [{"id": 1, "title": "T", "url": "http://a.test/1", "date_modified": "when", "content_text": "S"}],
    },
}


@pytest.mark.parametrize("dialect", FEEDS)
def test_every_dialect_gives_the_same_five_fields(dialect):
    expected = {"id": ["1"], "title": ["T"], "link": ["http://a.test/1"], "published": ["when"], "summary": ["S"]}
    assert read(FEEDS[dialect], kind="feed") == expected
    assert read(FEEDS[dialect], {"at": "published", "link": None}, kind="feed") == {
        "at": ["when"],
        "link": ["http://a.test/1"],
    }


def test_other_fields_are_xpath_and_the_five_are_never_missing():
    feed = f"<rss {DC}><channel><item><dc:creator>me</dc:creator><enclosure url='/a'/></item></channel></rss>"
    fields = {"summary": None, "by": "dc:creator", "file": "enclosure/@url", "gone": None}
    assert read(feed, fields, kind="feed") == {"summary": [None], "by": ["me"], "file": ["/a"], "gone": [None]}
    assert present(feed, fields, kind="feed") == {"summary", "by", "file"}


def test_odata_entries_give_their_properties():
    entry = "<entry><id>x</id><content><m:properties><d:UnitPrice>1.50</d:UnitPrice></m:properties></content></entry>"
    feed = f'<feed xmlns:m="urn:m" xmlns:d="urn:d">{entry * 2}</feed>'
    assert read(feed, {"unit_price": None}) == {"unit_price": ["1.50", "1.50"]}


def test_list_selector_may_choose_among_the_entries():
    columns = read(FEEDS["rss 2"], {"published": None}, kind="feed", list_selector="item[title='T']")
    assert columns == {"published": ["when"]}


def test_a_feed_may_have_no_entries():
    assert read("<rss><channel><title>Quiet</title></channel></rss>", {"title": None}, kind="feed") == {"title": []}


@pytest.mark.parametrize("body", ["<error>Moved</error>", "<html><title>Moved</title>", {"error": "Moved"}])
def test_what_is_no_feed_is_an_error(body):
    with pytest.raises(SourceError, match=r"(?i)feed|HTML page"):
        read(body, kind="feed")
