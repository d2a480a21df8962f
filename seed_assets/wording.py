"""Counts and excerpts, as every message words them."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def excerpt(text: str, most: int) -> str:
    """On one line."""
    return shortened(" ".join(text.split()), most)


def gist(error: Exception) -> str:
    """The first paragraph of a library's message, on one line. The rest is its own plan or query."""
    return " ".join(str(error).split("\n\n")[0].split())
