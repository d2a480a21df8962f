"""`parse_rule` and `paginate`: where a document's records, fields and next page are."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from seed_assets.config.access import Address
from seed_assets.config.functions import OwnFunction
from seed_assets.config.patterns import NamePattern, RulePattern, ValuePattern
from seed_assets.config.values import Count, Model, OneOrMore, Positive, Some, Text, about

FieldType = Literal["string", "int", "float", "decimal", "bool", "date", "datetime", "url", "json"]


def _field_name(name: str) -> str:
    if name.startswith("_"):
        raise ValueError(f"names that start with _ are reserved; write {{name: {name.strip('_')}, selector: {name}}}")
    if name != name.strip() or re.search(r"[\x00-\x1f]", name):
        raise ValueError("a name has no line ends or tabs, and no spaces at its ends")
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        raise ValueError(f'"{name}" cannot be a name; leave `fields` out to take every column')
    return name


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or text in '"\r\n':
        raise ValueError('must be one character such as ";" or "|", or the word tab')
    return text


FieldName = Annotated[Text, AfterValidator(_field_name)]


class Field(Model):
    name: FieldName = about("The column's name.")
    selector: OneOrMore[Text] = about("Where the value is, the first that matches; by default the name.", ())
    attr: Text | None = about("Takes this attribute of the element in place of its text.", None)
    regex: ValuePattern | None = about("Keeps this expression's first group, or its whole match.", None)
    all: bool = about("Takes every match, as a list.", False)
    function: OwnFunction | None = about("A Python function, as `file.py:name`, that rewrites its text.", None)
    value: str | None = about("A constant, which may hold placeholders.", None)
    expr: Text | None = about("A SQL expression over the fields before this one.", None)
    type: FieldType = about("What the text is cast to.", "string")
    format: OneOrMore[Text] = about("strptime patterns, `epoch`, `epoch_ms` or `excel`, for a date or datetime.", ())
    decimal_mark: Literal[".", ","] | None = about("The decimal mark, where the values leave it open.", None)
    missing: OneOrMore[str] = about("Further texts that mean null.", ())
    default: str | None = about("Stands in for a null.", None)
    optional: bool = about("No record need have it, and it does not count towards completeness.", False)
    required: bool = about("A row without it is suspect.", False)
    min: Text | None = about("A row with a lower value is suspect.", None)
    max: Text | None = about("A row with a higher value is suspect; `now` is the time of the fetch.", None)
    allowed: Annotated[OneOrMore[str], Some] | None = about("A row with any other value is suspect.", None)
    pattern: RulePattern | None = about("A row whose text does not match this expression is suspect.", None)
    case: Literal["lower", "upper"] | None = about("Changes the case of the text.", None)
    description: str = about("What the field means.", "")
    unit: str = about("The unit of its values.", "")
    synonyms: OneOrMore[Text] = about("Other names to find it by, besides those in the settings.", ())

    @property
    def is_extracted(self) -> bool:
        return self.value is None and self.expr is None

    @property
    def selectors(self) -> tuple[str, ...]:
        return self.selector or (self.name, *self.synonyms)


class Paginate(Model):
    type: Literal["none", "link_header", "next_url", "cursor", "page", "offset"] = about("How the next page is found.")
    selector: Text | None = about("Where a reply has the next URL or cursor: a selector or `header:Name`.", None)
    param: Text | None = about("The parameter that carries the cursor, page number or offset.", None)
    url: Address | None = about("The URL of each page after the first, with `{page}` in it.", None)
    start: str | None = about("The first cursor, page number or offset.", None)
    size_param: Text | None = about("The parameter that carries `size`.", None)
    size: Positive | None = about("The number of records to ask for on each page.", None)
    place: Literal["query", "body"] = about("Where `param` goes; in the body it is a path.", "query", alias="in")
    has_more: Text | None = about("Where a reply says whether more pages follow.", None)
    total: Text | None = about("Where a reply has the number of all records: a selector or `header:Name`.", None)
    stop: Literal["known"] | None = about("Ends the walk at a page whose keys are all stored.", None)

    @property
    def headers(self) -> dict[str, str]:
        """The header that each `header:Name` selector reads."""
        named = [text for text in (self.selector, self.has_more, self.total) if text and text.startswith("header:")]
        return {text: text.removeprefix("header:").strip().lower() for text in named}


class Unpivot(Model):
    columns: NamePattern = about("A regular expression for the columns that become rows.")
    name: FieldName = about("The new column for their names.", "name")
    value: FieldName = about("The new column for their values.", "value")


def _short_for(key: str, model: type[Model]) -> BeforeValidator:
    """Lets a bare text stand for a mapping of that one key."""

    def spell_out(value: Any) -> Any:
        return {key: value} if isinstance(value, str) else value

    return BeforeValidator(spell_out, json_schema_input_type=model | str)


Paging = Annotated[Paginate, _short_for("type", Paginate)]
FieldOrName = Annotated[Field, _short_for("name", Field)]


class ParseRule(Model):
    embedded: Text | None = about("CSS for the script of a page whose JSON is read in place of the page.", None)
    list_selector: OneOrMore[Text] = about("Where the records are; by default the whole document.", ())
    fields: tuple[FieldOrName, ...] = about("The columns to take; by default all, with inferred types.", ())
    layout: Literal["rows", "columns", "lines"] = about(
        "`columns` reads a JSON object of parallel arrays; `lines`, each line of a text file.", "rows"
    )
    unpivot: Unpivot | None = about("Turns columns of a table into rows.", None)
    sheet: Text | None = about("The sheet of a workbook.", None)
    header_row: Count | None = about("The line that has a table's header, where it is not found.", None)
    tables: Literal["one", "several"] | None = about("Whether a file has tables below its first, if in doubt.", None)
    totals: Literal["keep", "skip"] | None = about("Whether a table's total is a record, if in doubt.", None)
    units: Literal["keep"] | None = about("Takes a first row that looks like units or types as a record.", None)
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = about("What separates a CSV file's cells.", None)
    members: OneOrMore[Text] = about("Names or globs of the files to read in a zip.", ())
    detail: "Detail | None" = about("A page to fetch for each record, whose fields join its row.", None)

    @property
    def levels(self) -> "tuple[ParseRule, ...]":
        """This rule, its detail, that one's detail, and so on."""
        return (self, *self.detail.levels) if self.detail else (self,)


class Detail(ParseRule):
    url: Address = about("The page's URL, with the parent's fields as placeholders.")
    paginate: Paging | None = about("How to walk the pages that follow it.", None)
