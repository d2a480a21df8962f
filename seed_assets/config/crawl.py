"""`crawl`: which links a crawl follows, in what order, how far, and which rule reads each page."""

import re
from typing import Annotated, Literal

import pydantic
from pydantic import AfterValidator

from seed_assets.config.patterns import NamePattern
from seed_assets.config.rule import Field, ParseRule
from seed_assets.config.values import Count, Model, Name, OneOrMore, Positive, Size, Text, about

URL_AND_TITLE = ParseRule(
    fields=(Field(name="url", selector=("_url",)), Field(name="title", selector=("title",), optional=True))
)


def _host(text: str) -> str:
    import ada_url

    match = re.fullmatch(r"(https?://)?([^/?#@*\s]+)/?", text.strip(), re.IGNORECASE)
    if not (match and ada_url.check_url(f"http://{match[2]}")):
        raise ValueError(f'"{text}" is not one host, such as docs.example.org or example.org:8080')
    return text.strip()


Host = Annotated[str, AfterValidator(_host)]
Priority = Annotated[int, pydantic.Field(ge=-1000, le=1000)]
Depth = Annotated[Count, pydantic.Field(le=1_000_000)]
Pages = Annotated[Positive, pydantic.Field(le=1_000_000_000)]


class CrawlRule(Model):
    match: NamePattern = about("A regular expression for the URLs of its pages; the first rule that matches is used.")
    follow: OneOrMore[Text] | None = about("The links to follow there, `[]` for none; by default the crawl's.", None)
    parse_rule: ParseRule | None = about("Where their records and fields are; by default the source's.", None)


class Crawl(Model):
    follow: OneOrMore[Text] = about("CSS selectors for the links to follow.", ("a[href]",))
    include: OneOrMore[NamePattern] = about("Regular expressions; only a URL that one matches is followed.", ())
    exclude: OneOrMore[NamePattern] = about("Regular expressions; a URL that one matches is not followed.", ())
    extract: OneOrMore[NamePattern] = about("Regular expressions for the pages that yield records; by default all.", ())
    hosts: OneOrMore[Host] = about("Hosts that links may lead to, besides those of the start URLs.", ())
    rules: OneOrMore[CrawlRule] = about("For pages that have their own links to follow, or their own fields.", ())
    order: Literal["breadth", "depth"] = about("Whether the nearest or the deepest page is fetched next.", "breadth")
    priorities: dict[NamePattern, Priority] = about("Regular expressions with numbers; higher goes first.", {})
    ignore_params: OneOrMore[Text] = about("Parameters to drop from links, by name or as in `utm_*`.", ())
    seen: Name | None = about("Sources that give the same name here leave each other's pages alone.", None)
    max_depth: Depth = about("The most links between a start URL and a page.", 1000)
    max_pages: Pages | None = about("The most pages to read; by default `limits.pages` of the settings.", None)
    max_url_length: Positive = about("The longest URL that is followed.", 2000)
    max_repeats: Positive = about("How often one name may occur in the path of a URL that is followed.", 3)
    max_page_size: Size = about("A linked page that is larger is skipped.", 16 * 2**20)
