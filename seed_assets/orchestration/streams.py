"""Turns standard output and error aside, for this process and for those that it starts meanwhile."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def turn_aside(verbose: bool) -> None:
    """To standard error if `verbose`, and otherwise to nowhere."""
    target = os.dup(2) if verbose else os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(target, stream)
    os.close(target)


@contextmanager
def turned_aside(verbose: bool) -> Iterator[None]:
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        turn_aside(verbose)
        yield
    finally:
        for stream, copy in kept.items():
            os.dup2(copy, stream)
            os.close(copy)
