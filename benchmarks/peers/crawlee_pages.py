"""One share of the pages in Crawlee: on uvloop, with storage in memory and no session pool."""

import logging
from pathlib import Path

import page_fields as job
import uvloop
from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import HttpCrawler, ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def page_of(context):
    return context.selector if job.PARSER == "parsel" else job.parse(await context.http_response.read())


async def crawl(output):
    at_once = job.CONCURRENCY
    crawler = (ParselCrawler if job.PARSER == "parsel" else HttpCrawler)(
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
        configure_logging=False,
        concurrency_settings=ConcurrencySettings(at_once, at_once, desired_concurrency=at_once),
    )

    @crawler.router.default_handler
    async def listing(context):
        urls = job.links(context.request.url, await page_of(context))
        await context.add_requests([Request.from_url(url, label="item") for url in urls])

    @crawler.router.handler("item")
    async def item(context):
        output.write(job.line(await page_of(context)))

    await crawler.run(job.STARTS)


logging.basicConfig(level=logging.ERROR)
with Path(job.OUTPUT).open("w") as file:
    uvloop.run(crawl(file))
