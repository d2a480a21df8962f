"""`config/settings.yaml`: what holds for the whole project."""

from seed_assets.config.values import Model, OneOrMore, Size


class Limits(Model):
    reply_bytes: Size = 512 * 2**20  # a page or API reply, after decompression
    file_bytes: Size = 100 * 2**30  # a `file` download or a member of a zip, after decompression
    redirects: int = 20
    pages: int = 1_000_000  # in one walk
    nesting: int = 200


class Settings(Model):
    timezone: str = "UTC"
    synonyms: dict[str, OneOrMore[str]] = {}
    workers: int | None = None  # None is one for each core
    memory: Size | None = None  # bytes, all workers together
    bandwidth: Size | None = None  # bytes a second, all workers together
    limits: Limits = Limits()
