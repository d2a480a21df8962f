"""A small shop whose goods are collected, built and published in this process."""

import hashlib
import json
import time
import zipfile
from decimal import Decimal

from seed_assets.publishing import standing, versions
from seed_assets.publishing.delivery import drain
from seed_assets.publishing.shipping import ship
from tests.support.folder import fields

FIELDS = {"id": "int", "name": "string", "price": {"type": "int", "min": 0, "unit": "EUR", "description": "Each"}}


class Shop:
    def __init__(self, folder):
        self.folder, self.root = folder, folder.root
        self.config = {"publish": {"owner": "buyers", "visible_scope": ["sales"]}}
        self.fields, self.key = FIELDS, ["id"]

    def stock(self, rows, **config):
        self.config |= config
        source = {"key": self.key, "target_dataset": "goods", "parse_rule": {"fields": fields(**self.fields)}}
        self.folder.csv("till", ",".join(self.fields) + "\n" + rows, **source)
        self.folder.dataset("goods", **self.config)

    def build(self, rows, **config):
        self.stock(rows, **config)
        self.folder.collect("till")
        return self.folder.build("goods")

    def publish(self, rows, **config):
        """Gives the version that was published or held, if any."""
        self.build(rows, **config)
        return self.ship()

    def ship(self):
        project, result = self.folder.load(), self.folder.build("goods")
        made = ship(project, project.datasets["goods"], result)
        self.status, self.error = standing.status_of(project, project.datasets["goods"], result)
        return made

    def drain(self):
        return drain(self.folder.load(), retry_before=time.time())

    def settings(self, **settings):
        self.folder.write_yaml("config/settings.yaml", settings)

    @property
    def states(self):
        return [version.state for version in versions.versions_of(self.root, "goods")]

    def members(self, version):
        with zipfile.ZipFile(versions.package_path(self.root, version.meta)) as package:
            return {name: package.read(name) for name in package.namelist()}

    def delta(self, version):
        return json.loads(versions.delta_path(self.root, version.meta).read_bytes(), parse_float=Decimal)

    def events(self, manifest="events.jsonl"):
        file = self.root / manifest
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def goods(count, price=1):
    return "".join(f"{n},item {n},{price}\n" for n in range(count))


def write_package(path, data, name="data.json", more=(), **meta):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr(name, data)
        package.writestr("meta.json", json.dumps({"sha256": hashlib.sha256(data).hexdigest()} | meta))
        for member in more:
            package.writestr(member, "x")
    return path
