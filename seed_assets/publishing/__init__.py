"""Packages, versions, deltas, subscribers, alerts and exports."""
