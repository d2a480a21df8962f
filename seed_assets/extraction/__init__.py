"""Bytes to columns of exact text."""
