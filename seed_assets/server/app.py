"""The web application: every route, behind the guard."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from seed_assets.server import failures, receiving, runs
from seed_assets.server.api import datasets, operations, sources, subscriptions
from seed_assets.server.guard import Guard
from seed_assets.server.pages import browse, collect, entrance, follow, manage
from seed_assets.server.postman import Postman
from seed_assets.server.presence import Presence
from seed_assets.server.reloading import CurrentProject

API = (datasets.router, subscriptions.router, sources.router, operations.router)
PAGES = (entrance.router, browse.router, follow.router, manage.router, collect.router)


class Refusal(BaseModel):
    detail: str


def make_app(root: Path, hosts: Collection[str] = ()) -> FastAPI:
    """`hosts` are the names that it answers to, besides localhost, addresses and that of `public_url`."""
    current = CurrentProject(root)
    postman, presence = Postman(current), Presence(root)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        receiving.sweep(root)
        presence.start()
        postman.start()
        yield
        await run_in_threadpool(postman.stop)
        await run_in_threadpool(runs.stop_all)
        await run_in_threadpool(presence.stop)

    app = FastAPI(
        title="Seed Assets",
        version=version("seed-assets"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Guard, current=current, hosts=hosts, on_change=postman.wake)
    for kind in failures.HANDLED:
        app.add_exception_handler(kind, failures.refusal)
    described = Security(HTTPBearer(auto_error=False, description="From `seed token create`."))
    refusal = {"model": Refusal, "description": "401: no valid token. 403: not allowed. 404: absent or hidden."}
    for router in API:
        app.include_router(router, dependencies=[described], responses={"4XX": refusal})
    for router in PAGES:
        app.include_router(router, include_in_schema=False)
    return app
