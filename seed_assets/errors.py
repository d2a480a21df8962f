"""Errors whose message is written for the user, and is shown without a traceback."""


class SeedError(Exception):
    """Says where, what, and what to do."""


class ConfigError(SeedError):
    """A mistake in the config or the command line: nothing ran."""


class SourceError(SeedError):
    """A reply or file that cannot be collected or read: it fails its own walk and nothing else."""


class DatasetError(SeedError):
    """A dataset that cannot be built: its stored files stay as they were."""


class ClusterError(SeedError):
    """Redis or Postgres refuses, or has been away for too long. What was stored stays, and the next run resumes."""


class StaleError(SeedError):
    """This process's step or lock has gone to another, so nothing more that it writes is accepted."""
