"""What `meta.json` says of a package."""

from datetime import datetime

import msgspec

from seed_assets.config.publishing import Format
from seed_assets.storage.formats import FORMAT


class Field(msgspec.Struct, frozen=True):
    name: str
    type: str = ""  # as the config spells it
    sql_type: str = ""  # as DuckDB does, with a decimal's places
    unit: str = ""
    description: str = ""


class Changes(msgspec.Struct, frozen=True):
    """The number of entries in each list of the delta."""

    added: int = 0
    changed: int = 0
    deleted: int = 0
    withheld: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in msgspec.structs.asdict(self).items())


class Meta(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT  # of the package; `format` is that of its data
    resource_id: str = ""
    name: str = ""
    description: str = ""
    version: str = ""
    previous_version: str | None = None
    published_at: datetime | None = None
    sources: tuple[str, ...] = ()
    collected_from: datetime | None = None
    collected_to: datetime | None = None
    format: Format = "json"
    rows: int = 0
    key: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()
    quality_score: float | None = None
    quality: dict[str, float] = {}  # the four shares
    changes: Changes | None = None  # since `previous_version`
    tags: tuple[str, ...] = ()
    technical_tags: tuple[str, ...] = ()
    use_cases: tuple[str, ...] = ()
    sha256: str = ""  # of the data file

    @property
    def types(self) -> dict[str, str]:
        return {field.name: field.sql_type for field in self.fields}

    @property
    def data_name(self) -> str:
        return f"data.{self.format}"

    @property
    def substance(self) -> tuple[object, ...]:
        """What must differ for there to be a new version."""
        return self.sha256, self.format, self.key, self.fields, self.description, self.tags, self.use_cases


def as_json(meta: Meta) -> bytes:
    return msgspec.json.format(msgspec.json.encode(meta)) + b"\n"
