"""JSON Schemas of the config files, for completion in editors and for the reference."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from seed_assets.config.dataset import WORKED_OUT, Dataset
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.config.values import Model, as_list

FOLDER = Path("config/.schemas")
MODELS: dict[str, type[Model]] = {"source": Source, "dataset": Dataset, "settings": Settings}
_FILES = {
    "source": "config/sources/**/*.y*ml",
    "dataset": "config/datasets/**/*.y*ml",
    "settings": "config/settings.y*ml",
}
_IMPLIED = {"source": ("task_id", "url"), "dataset": ("name",), "settings": ()}  # by the file's name, or by `function`
_VARIABLE = {"type": "string", "pattern": r"^\$\{\w+\}$"}


class _AsTyped(GenerateJsonSchema):
    """Describes what users may type, where the models describe what it becomes."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        made = super().function_before_schema(schema)
        return {"anyOf": [made["items"], made]} if schema["function"]["function"] is as_list else made

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor takes `5` and `true` for other types, but the loader keeps the text."""
        return {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, default: Any) -> Any:
        return None if isinstance(default, Model) else super().encode_default(default)


def schema_of(kind: str) -> dict[str, Any]:
    schema = MODELS[kind].model_json_schema(schema_generator=_AsTyped)
    schema["required"] = [key for key in schema.get("required", ()) if key not in _IMPLIED[kind]]
    schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in WORKED_OUT}
    return {"$schema": _AsTyped.schema_dialect, **schema}


def schema_files() -> dict[Path, bytes]:
    return {FOLDER / f"{kind}.json": _json(schema_of(kind)) for kind in MODELS}


def editor_settings() -> dict[Path, bytes]:
    """For VS Code's YAML extension."""
    schemas = {f"./{FOLDER.as_posix()}/{kind}.json": pattern for kind, pattern in _FILES.items()}
    return {Path(".vscode/settings.json"): _json({"yaml.schemas": schemas})}


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
