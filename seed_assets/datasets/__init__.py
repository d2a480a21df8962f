"""Joins, imputation, summaries and reports, in DuckDB."""
