"""One worker of a crawl in scrapy-redis. It waits for more work until it is ended."""

import random
import sys
from pathlib import Path

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import DontCloseSpider

OUTPUT, REDIS, AT_ONCE, PER_HOST, *STARTS = sys.argv[1:]
SETTINGS = {
    "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
    "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
    "SCHEDULER_PERSIST": True,
    "REDIS_URL": REDIS,
    "CONCURRENT_REQUESTS": int(AT_ONCE),
    "CONCURRENT_REQUESTS_PER_DOMAIN": int(PER_HOST),
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "ROBOTSTXT_OBEY": False,
    **{f"{part}_ENABLED": False for part in ("COOKIES", "REFERER", "HTTPPROXY", "TELNETCONSOLE", "REMOTE_CONTROL")},
}


class Pages(scrapy.Spider):
    name = "pages"

    async def start(self):
        self.crawler.signals.connect(self.stay, scrapy.signals.spider_idle)
        print("has joined", flush=True)
        sys.stdin.readline()
        for url in STARTS:
            yield scrapy.Request(url)

    def stay(self):
        raise DontCloseSpider

    def parse(self, response):
        print(response.css("h1::text").get(), file=output, flush=True)
        for href in response.css("a::attr(href)").getall():
            # Its queue is otherwise in the order of the URLs, and all workers would crowd round one host.
            yield response.follow(href, priority=random.randrange(1000))


with Path(OUTPUT).open("w") as output:
    process = CrawlerProcess(SETTINGS)
    process.crawl(Pages)
    process.start()
