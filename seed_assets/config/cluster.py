"""The `cluster` setting, and which cluster each project that this process has loaded belongs to."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import pydantic

from seed_assets.config import secrets
from seed_assets.config.values import Model, Seconds, about


def _url(example: str, *schemes: str) -> Callable[[str], str]:
    def checked(url: str) -> str:
        secrets.remember_in_url(url)
        try:
            is_sound = urlsplit(url).port != 0 and url.startswith(schemes)
        except ValueError:
            is_sound = False
        if not is_sound:
            raise ValueError(f"must look like {example}, with signs in the password written as %2F and the like")
        return url

    return checked


_REDIS = pydantic.AfterValidator(_url("redis://:password@host:6379/0", "redis://", "rediss://"))
_POSTGRES = pydantic.AfterValidator(_url("postgresql://user:password@host/database", "postgresql://", "postgres://"))


class Cluster(Model):
    redis: Annotated[str, _REDIS] = about("A `redis://` URL: for queued steps, host budgets and crawls.", repr=False)
    postgres: Annotated[str, _POSTGRES] = about("A `postgresql://` URL: for history and state.", repr=False)
    heartbeat: Annotated[Seconds, pydantic.Field(ge=0.5, le=3600)] = about(
        "The seconds of silence after which a worker is taken for lost, and its work goes to others.", 30.0
    )
    bloom: Annotated[float, pydantic.Field(ge=1e-9, le=0.01)] | None = about(
        "The share of a crawl's pages that may be missed, such as `0.001`, in return for a smaller seen set.", None
    )


# Storage is given a project's folder, not its settings.
loaded: dict[Path, Cluster | None] = {}
