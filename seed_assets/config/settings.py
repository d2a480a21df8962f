"""`config/settings.yaml`: what holds for the whole project."""

from seed_assets.config.cluster import Cluster
from seed_assets.config.publishing import Alert, Smtp, WebAddress
from seed_assets.config.values import Count, Model, OneOrMore, Positive, Size, Text, Timezone, about


class Limits(Model):
    reply_bytes: Size = about("The largest page or API reply, after decompression.", 512 * 2**20)
    file_bytes: Size = about("The largest `file` download or member of a zip, after decompression.", 100 * 2**30)
    redirects: Count = about("The most redirects that one request follows.", 20)
    pages: Positive = about("The most pages in one walk.", 1_000_000)
    nesting: Positive = about("The deepest nesting in a document.", 200)
    upload_bytes: Size = about("The largest file that is uploaded or posted to the API.", 2**30)
    package_bytes: Size = about("The largest data file in an uploaded or pulled package, after decompression.", 2**34)


class Settings(Model):
    timezone: Timezone = about("The zone of times without one, and of windows, schedules and SQL.", "UTC")
    synonyms: dict[str, OneOrMore[Text]] = about("For each field's name, other names that sources use.", {})
    workers: Positive | None = about("The most worker processes at once; by default four for each core.", None)
    memory: Size | None = about("The memory for all workers together, such as `2GB`.", None)
    bandwidth: Size | None = about("The download speed of all workers together, such as `10MB/s`.", None)
    browser: Text | None = about("The Chromium or Chrome program for `render`; by default it is found on PATH.", None)
    alerts: OneOrMore[Alert] = about("Who is told when a source or dataset fails, drifts or recovers.", ())
    smtp: Smtp | None = about("The mail server for alerts, subscribers and the owners of held versions.", None)
    public_url: WebAddress | None = about("Where others reach `seed serve`, for the links in events.", None)
    cluster: Cluster | None = about("The servers through which several machines share the work.", None)
    limits: Limits = about("The sizes past which input is refused.", Limits())
