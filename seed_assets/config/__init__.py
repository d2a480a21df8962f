"""YAML to typed, frozen models."""
