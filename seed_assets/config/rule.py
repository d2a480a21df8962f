"""`parse_rule` and `paginate`: where a document's records, fields and next page are."""

from typing import Literal

import pydantic

from seed_assets.config.values import Model, OneOrMore

FieldType = Literal["string", "int", "float", "decimal", "bool", "date", "datetime", "url", "json"]


class Field(Model):
    name: str
    selector: OneOrMore[str] = ()
    attr: str | None = None
    regex: str | None = None
    all: bool = False
    value: str | None = None
    expr: str | None = None
    type: FieldType = "string"
    format: OneOrMore[str] = ()
    decimal_mark: Literal[".", ","] | None = None
    missing: OneOrMore[str] = ()
    default: str | None = None
    optional: bool = False
    required: bool = False
    min: str | None = None
    max: str | None = None
    allowed: OneOrMore[str] | None = None
    pattern: str | None = None
    case: Literal["lower", "upper"] | None = None
    description: str = ""
    unit: str = ""
    synonyms: tuple[str, ...] = ()

    @property
    def is_extracted(self) -> bool:
        return self.value is None and self.expr is None

    @property
    def selectors(self) -> tuple[str, ...]:
        return self.selector or (self.name, *self.synonyms)


class Paginate(Model):
    type: Literal["none", "link_header", "next_url", "cursor", "page", "offset"]
    selector: str | None = None
    param: str | None = None
    url: str | None = None
    start: str | None = None
    size_param: str | None = None
    size: int | None = None
    place: Literal["query", "body"] = pydantic.Field("query", alias="in")
    has_more: str | None = None
    total: str | None = None
    stop: Literal["known"] | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_type(cls, data: object) -> object:
        return {"type": data} if isinstance(data, str) else data


class Unpivot(Model):
    columns: str
    name: str = "name"
    value: str = "value"


class ParseRule(Model):
    list_selector: OneOrMore[str] = ()
    fields: tuple[Field, ...] = ()
    layout: Literal["rows", "columns"] = "rows"
    unpivot: Unpivot | None = None
    sheet: str | None = None
    header_row: int | None = None
    delimiter: str | None = None
    members: OneOrMore[str] = ()
    detail: "Detail | None" = None

    @property
    def levels(self) -> "tuple[ParseRule, ...]":
        """This rule, its detail, that one's detail, and so on."""
        return (self, *self.detail.levels) if self.detail else (self,)


class Detail(ParseRule):
    url: str
    paginate: Paginate | None = None
