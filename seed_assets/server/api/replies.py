"""JSON replies that keep a decimal's digits, and descriptions of bodies that a route reads by itself."""

from typing import Any

import msgspec
from starlette.responses import JSONResponse

_ENCODER = msgspec.json.Encoder(decimal_format="number")

BINARY = {"type": "string", "format": "binary"}


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return _ENCODER.encode(content)


def takes(bodies: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """`bodies` has a JSON Schema for each content type."""
    return {"requestBody": {"required": True, "content": {kind: {"schema": body} for kind, body in bodies.items()}}}


def form(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "required": ["file"], "properties": {"file": BINARY} | fields}
