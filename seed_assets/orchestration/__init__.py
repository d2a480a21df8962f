"""Dagster assets, checks, sensors and runs."""
