"""A scratch project, driven through the engine (fast) or the `seed` command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import yaml

BIN = Path(sys.executable).parent


def fields(**specs):
    """fields(n="int", price={"type": "float", "min": 0}) as the list that `parse_rule.fields` takes."""
    return [{"name": name} | ({"type": spec} if isinstance(spec, str) else spec) for name, spec in specs.items()]


class Folder:
    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def write_yaml(self, name, config):
        """Whole or not at all, since a running process may be watching it."""
        draft = self.write(f"{name}.draft", yaml.safe_dump(config, allow_unicode=True, sort_keys=False))
        (self.root / draft).replace(self.root / name)
        return name

    def source(self, id, source_type, url, **config):
        quick = {"retry": {"times": 1, "first_wait": 0.01}}
        self.write_yaml(f"config/sources/{id}.yaml", {"source_type": source_type, "url": url} | quick | config)

    def csv(self, id, content, **config):
        self.source(id, "file", self.write(f"input/{id}.csv", content), **config)

    def dataset(self, name, **config):
        self.write_yaml(f"config/datasets/{name}.yaml", config)

    def load(self):
        from seed_assets.config.loading import load_project

        project = load_project(self.root)
        assert project.errors == ()
        return project

    def collect(self, id, keys=None, mode="due"):
        """Runs one source in this process, without Dagster. Gives its SourceResult."""
        from seed_assets.sources.running import run_source

        project = self.load()
        return run_source(project, project.sources[id], keys, mode)

    def build(self, name):
        """Builds one dataset in this process, without Dagster. Gives its DatasetResult."""
        from seed_assets.datasets.building import build_dataset

        project = self.load()
        return build_dataset(project, project.datasets[name])

    def dry_run(self):
        """What a replay of everything would change."""
        from seed_assets.datasets.dry_run import changes
        from seed_assets.sources.planning import all_keys

        project = self.load()
        keys = {id: all_keys(project, source) for id, source in project.sources.items()}
        return "\n".join(changes(project, keys, list(project.datasets.values())))

    @property
    def env(self):
        return {name: value for name, value in os.environ.items() if name not in ("SEED_HOME", "DAGSTER_HOME")}

    def command(self, program, *words, status=0):
        done = subprocess.run([BIN / program, *words], cwd=self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def seed(self, *words, status=0):
        return self.command("seed", *words, status=status)

    def run(self, *words, status=0):
        return json.loads(self.seed("run", "--json", *words, status=status).stdout)

    def rows(self, query):
        with duckdb.connect(self.root / "data/warehouse.duckdb", read_only=True) as db:
            db.execute("SET TimeZone = 'UTC'")
            return db.execute(query).fetchall()

    def values(self, query):
        return [value for (value,) in self.rows(query)]
