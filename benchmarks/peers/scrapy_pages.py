"""One share of the pages in Scrapy: on uvloop and aiohttp, with no reactor and no middleware that it can spare."""

from pathlib import Path

import page_fields as job
import scrapy
from scrapy.crawler import AsyncCrawlerProcess

SETTINGS = {
    "TWISTED_REACTOR_ENABLED": False,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "CONCURRENT_REQUESTS": job.CONCURRENCY,
    "CONCURRENT_REQUESTS_PER_DOMAIN": job.CONCURRENCY,
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "ROBOTSTXT_OBEY": False,
    **{
        f"{part}_ENABLED": False
        for part in ("COOKIES", "REFERER", "METAREFRESH", "HTTPPROXY", "TELNETCONSOLE", "REMOTE_CONTROL")
    },
}


class Pages(scrapy.Spider):
    name = "pages"
    start_urls = job.STARTS

    def parse(self, response):
        for url in job.links(response.url, job.parse(response.body)):
            yield scrapy.Request(url, self.item)

    def item(self, response):
        output.write(job.line(job.parse(response.body)))


with Path(job.OUTPUT).open("w") as output:
    process = AsyncCrawlerProcess(SETTINGS)
    process.crawl(Pages)
    process.start()
