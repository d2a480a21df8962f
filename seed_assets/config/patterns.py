"""Regular expressions, each checked by the engine that will run it."""

import re
from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import SchemaError, SchemaValidator, core_schema


def _for_values(pattern: str) -> str:
    try:
        # pydantic-core has the same Rust engine as polars, whose first query would hang workers forked after it.
        SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError as error:
        reason = str(error).rpartition("error: ")[2].strip().splitlines()[-1]
        if "look-around" in reason or "backreferences" in reason:
            raise ValueError(
                "look-ahead, look-behind and back-references are not available, as a field's regex runs in polars' "
                "Rust engine; match the surrounding text too, and put ( ) round the part to keep"
            ) from None
        raise ValueError(f"this is not a regular expression: {reason}") from None
    return pattern


def _for_names(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return pattern


def _for_rules(pattern: str) -> str:
    """What Rust's engine lacks is matched by Python's."""
    try:
        return _for_values(pattern)
    except ValueError:
        return _for_names(pattern)


RulePattern = Annotated[str, AfterValidator(_for_rules)]
ValuePattern = Annotated[str, AfterValidator(_for_values)]
NamePattern = Annotated[str, AfterValidator(_for_names)]
