"""Collecting a source's partitions into its table."""
