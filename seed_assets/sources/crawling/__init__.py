"""Crawls: many workers, one frontier, one walk."""
