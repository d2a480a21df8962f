"""How the processes that do the work keep their memory."""

# Or glibc gives a page's memory back to the system after each, which can double the time that it takes to parse one.
VARIABLES = {"MALLOC_TRIM_THRESHOLD_": str(64 * 2**20), "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20)}
