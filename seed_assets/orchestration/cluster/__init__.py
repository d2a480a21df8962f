"""Runs on several machines: dagster-celery over Redis, with the history in Postgres."""
