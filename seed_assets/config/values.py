"""The building blocks of the config models."""

import math
import re
from collections import Counter
from datetime import timedelta
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator

from seed_assets.config.mistakes import nearest

T = TypeVar("T")

_SECONDS = {
    unit: seconds
    for units, seconds in {
        ("s", "sec", "second", "seconds"): 1,
        ("m", "min", "minute", "minutes"): 60,
        ("h", "hr", "hour", "hours"): 3600,
        ("d", "day", "days"): 86_400,
        ("w", "week", "weeks"): 604_800,
    }.items()
    for unit in units
}
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": 1024**power for power, prefix in enumerate("kmgt", 1) for suffix in ("", "b", "ib")
}
_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d+)?)? ?([a-z]*)")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_]{0,99}")


class Model(BaseModel):
    """A frozen part of a config file that knows all of its keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _leave_out_unset_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {name: value for name, value in data.items() if value is not None or name not in known}


def about(description: str, default: Any = ..., **options: Any) -> Any:
    """A key of a model, with its line in the reference."""
    return pydantic.Field(default, description=description, **options)


def _amount(text: str, units: dict[str, int]) -> float | None:
    match = _AMOUNT.fullmatch(text.strip().lower())
    return float(match[1]) * units[match[2]] if match and match[1] and match[2] in units else None


def parse_duration(text: str) -> timedelta:
    seconds = 0 if text == "0" else _amount(text, _SECONDS)
    if seconds is None or seconds > 36_500 * 86_400:
        raise ValueError(f'"{text}" is not a length of time such as 30s, 15m, 12h, 7d or 2w')
    return timedelta(seconds=seconds)


def _seconds(value: Any) -> Any:
    return parse_duration(value).total_seconds() if isinstance(value, str) and value[-1:].isalpha() else value


def _duration(value: Any) -> Any:
    return parse_duration(value) if isinstance(value, str) else value


def _rate(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() == "none":
        return math.inf
    count, _, period = (part.strip() for part in value.partition("/"))
    requests, seconds = _amount(count, {"": 1}), _amount(period if period[:1].isdigit() else f"1{period}", _SECONDS)
    if not requests or not seconds:
        raise ValueError(f'"{value}" is not a rate such as 5/s, 100/min, 1000/h or none')
    return requests / seconds


def _size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    size = _amount(value.removesuffix("/s"), _BYTES)
    if size is None:
        raise ValueError(f'"{value}" is not a size such as 500KB, 64MB or 2GB')
    return int(size)


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = sorted(available_timezones())
        by_city = {zone.rpartition("/")[2]: zone for zone in zones}
        close = by_city.get(nearest(name.rpartition("/")[2], by_city) or "") if not re.search(r"\d", name) else None
        advice = f'did you mean "{close}"?' if close else "use a name such as UTC, Europe/Berlin or Asia/Shanghai"
        raise ValueError(f'"{name}" is not a time zone; {advice}') from None
    return name


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        legal = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100] or "my_data"
        raise ValueError(f'"{name}" cannot be a name: use up to 100 letters (a-z), digits and _, as in "{legal}"')
    return name


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _not_empty(items: tuple[T, ...]) -> tuple[T, ...]:
    if not items:
        raise ValueError("must not be empty")
    return items


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'"{name}" is listed twice')
    return names


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_AS_TEXT = WithJsonSchema({"type": ["string", "number"]})

OneOrMore = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Text = Annotated[str, AfterValidator(_not_blank)]
Some = AfterValidator(_not_empty)
Names = Annotated[OneOrMore[Text], AfterValidator(_each_once)]
Name = Annotated[str, AfterValidator(checked_name)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Count = Annotated[int, pydantic.Field(ge=0)]
Positive = Annotated[int, pydantic.Field(gt=0)]
Wait = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False), BeforeValidator(_seconds), _AS_TEXT]
Seconds = Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False), BeforeValidator(_seconds), _AS_TEXT]
Duration = Annotated[timedelta, BeforeValidator(_duration), _AS_TEXT]
Rate = Annotated[float, BeforeValidator(_rate), _AS_TEXT]
Size = Annotated[int, pydantic.Field(gt=0), BeforeValidator(_size), _AS_TEXT]
