"""The processes that do the work of steps. Nothing here imports Dagster, so they are ready before it is."""
