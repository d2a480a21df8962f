"""The records in dlt, into DuckDB: a normaliser on each core, large buffers, and nothing compressed on the way."""

import os
import sys

os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "NORMALIZE__WORKERS": str(len(os.sched_getaffinity(0))),
    "DATA_WRITER__BUFFER_MAX_ITEMS": "25000",
    "DATA_WRITER__FILE_MAX_ITEMS": "50000",
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
}

import dlt
from dlt.sources.rest_api import rest_api_source

if __name__ == "__main__":
    base, _, path = sys.argv[1].rpartition("/")
    paginator = {"type": "page_number", "base_page": 1, "total_path": None}
    endpoint = {"path": path, "data_selector": "data", "paginator": paginator}
    source = rest_api_source(
        {"client": {"base_url": base}, "resources": [{"name": "records", "primary_key": "id", "endpoint": endpoint}]}
    )
    destination = dlt.destinations.duckdb("records.duckdb")
    pipeline = dlt.pipeline("records", pipelines_dir="work", destination=destination, dataset_name="api")
    pipeline.run(source, write_disposition="replace", loader_file_format="jsonl")
