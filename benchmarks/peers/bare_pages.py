"""One share of the pages on the product's libraries alone: the least that fetching, parsing and archiving cost."""

import hashlib
import io
import os
from pathlib import Path

import page_fields as job
import polars as pl
import pycurl

BATCH = 1000


def replies(waiting):
    multi, idle = pycurl.CurlMulti(), [pycurl.Curl() for _ in range(job.CONCURRENCY)]
    while waiting or len(idle) < job.CONCURRENCY:
        while waiting and idle:
            curl = idle.pop()
            curl.url, curl.body = waiting.pop(), io.BytesIO()
            curl.setopt(pycurl.URL, curl.url)
            curl.setopt(pycurl.WRITEDATA, curl.body)
            multi.add_handle(curl)
        multi.perform()
        _, whole, broken = multi.info_read()
        assert not broken, broken
        for curl in whole:
            multi.remove_handle(curl)
            idle.append(curl)
            yield curl.url, curl.body.getvalue()
        if not whole:
            multi.select(0.01)


def archive(bodies, number):
    digests = [hashlib.sha256(body).hexdigest() for body in bodies]
    frame = pl.DataFrame({"sha256": digests, "body": bodies})
    frame.write_parquet(f"{os.getpid()}-{number}.parquet", compression_level=1, statistics=False, row_group_size=35)
    bodies.clear()


waiting, bodies, lists = list(job.STARTS), [], set(job.STARTS)
with Path(job.OUTPUT).open("w") as output:
    for number, (url, body) in enumerate(replies(waiting)):
        if url in lists:
            waiting += job.links(url, job.parse(body))
        else:
            output.write(job.line(job.parse(body)))
        bodies.append(body)
        if len(bodies) == BATCH:
            archive(bodies, number)
    archive(bodies, "last")
