"""Keeps a table or a file of the user's equal to a dataset."""
