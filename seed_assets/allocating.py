"""How the processes that do the work keep their memory."""

VARIABLES = {
    # Or glibc gives a page's memory back to the system after each, which can double the time that it takes to parse.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    # So that polars uses one batch's memory for the next, on whichever thread.
    "_RJEM_MALLOC_CONF": "narenas:1,oversize_threshold:0,dirty_decay_ms:3000",
}
