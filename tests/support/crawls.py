"""Small sites to crawl."""

from collections import Counter

from tests.support.folder import fields
from tests.support.site import Answer

TITLE = {"fields": fields(title={"selector": "h1"})}


def page(title, *links):
    return f"<h1>{title}</h1>" + "".join(f'<a href="{link}">more</a>' for link in links)


def redirect(to, **headers):
    return Answer("", 302, {"Location": to} | headers)


def serve(site, **links):
    """serve(site, a="b c") makes the page /a, with the title a and links to /b and /c. Gives the first one's URL."""
    urls = [site.page(f"/{name}", page(name, *targets.split())) for name, targets in links.items()]
    return urls[0]


def crawl(folder, url, id="pages", **config):
    folder.source(id, "crawl", url, **({"parse_rule": TITLE} | config))
    return folder.collect(id)


def titles(folder, id="pages"):
    return folder.values(f"SELECT title FROM sources.{id} ORDER BY 1")


def asked(site):
    return [visit.target for visit in site.visits if visit.path != "/robots.txt"]


def asked_once(site):
    return set(Counter(asked(site)).values()) == {1}


def issues(folder):
    return folder.rows("SELECT rule, value, url FROM quality.issues ORDER BY ALL")
