"""Describe a website, API or file in YAML; get a clean, checked, joined dataset."""
