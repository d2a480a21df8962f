"""A scratch project with the `cluster` setting. All of a session's share one Postgres and one Redis."""

import pytest

from tests.support.folder import Folder


class ClusterFolder(Folder):
    def __init__(self, root, postgres, redis):
        super().__init__(root)
        self.postgres, self.redis = postgres, redis

    def __enter__(self):
        for client in ("psycopg", "redis"):
            pytest.importorskip(client, reason="the extra `cluster` is not installed")
        self.settings()
        return self

    def __exit__(self, *_):
        from seed_assets.storage.cluster import postgres, redis

        postgres.disconnect()
        redis.disconnect()
        self.postgres.start()
        self.redis.start()

    def settings(self, cluster=None, **more):
        servers = {"redis": self.redis.url, "postgres": self.postgres.url}
        self.write_yaml("config/settings.yaml", {"cluster": servers | (cluster or {})} | more)

    @property
    def place(self):
        from seed_assets.storage.cluster.places import place_of

        return place_of(self.load().root)
