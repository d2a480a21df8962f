"""The running totals of one worker, which another thread reads for progress bars and heartbeats."""

from dataclasses import dataclass


@dataclass
class Progress:
    partitions: int = 0  # that this worker has to do
    done: int = 0
    requests: int = 0
    failed_requests: int = 0
    records: int = 0
    bytes: int = 0
    waiting: int = 0  # requests that are queued or in flight
    paused: float = 0  # seconds for which a host has asked to be left alone
    throttled: bool = False  # set from outside under memory pressure: one request at a time, and small batches
