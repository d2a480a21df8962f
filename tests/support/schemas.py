"""What an editor says of a config file."""

import jsonschema
import yaml

from seed_assets.config.schema import schema_of


class EditorLoader(yaml.SafeLoader):
    """As an editor reads YAML, by version 1.2: a date is text, and so is `on`."""


EditorLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
EditorLoader.add_constructor(
    "tag:yaml.org,2002:bool", lambda loader, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)


def complaints(kind, text):
    validator = jsonschema.Draft202012Validator(schema_of(kind))
    return [error.message for error in validator.iter_errors(yaml.load(text, EditorLoader))]
