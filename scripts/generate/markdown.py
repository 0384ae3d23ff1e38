"""JSON Schemas as Markdown."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .program import BANNER, Json


def page(parts: list[str]) -> str:
    return "\n\n".join([f"<!-- {BANNER} -->", *parts]) + "\n"


def codes(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"


def table(heads: list[str], rows: list[str]) -> str:
    return "\n".join([row(*heads), "|" + "---|" * len(heads), *rows])


def type_of(schema: Json) -> str:
    if "enum" in schema:
        return codes(schema["enum"])
    if "oneOf" in schema:
        return " or ".join(dict.fromkeys(map(type_of, schema["oneOf"])))
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map of {type_of(schema['additionalProperties'])}"
    low, high = (f"{schema[key]:.12g}" if key in schema else "" for key in ("minimum", "maximum"))
    return str(schema.get("type", "any")) + (f", {low} to {high}" if high else f", from {low}" if low else "")


def field_rows(schema: Json, prefix: str = "", seen: dict[str, str] | None = None) -> Iterator[str]:
    """One row for each key, nested ones too. A shape that comes twice is spelt out once."""
    seen = {} if seen is None else seen
    for name, inner in schema.get("properties", {}).items():
        path, element = prefix + name, inner
        while isinstance(below := element.get("items", element.get("additionalProperties")), dict):
            path, element = path + ("[]" if "items" in element else ".NAME"), below
        nested = element.get("properties")
        twin = seen.setdefault(json.dumps(nested), path) if nested else path
        default = f"`{json.dumps(inner['default'])}`" if "default" in inner and "properties" not in inner else ""
        default = "required" if name in schema.get("required", []) else default
        meaning = inner.get("description", "") + ("" if twin == path else f" Keys as in `{twin}`.")
        yield row(f"`{prefix}{name}`", type_of(inner), default, meaning.strip())
        if twin == path:
            yield from field_rows(element, path + ".", seen)


def shape_of(schema: Json) -> str:
    if "items" in schema:
        return f"[{shape_of(schema['items'])}]"
    if "oneOf" in schema:
        return " or ".join(map(shape_of, schema["oneOf"]))
    parts = []
    for name, inner in schema.get("properties", {}).items():
        below = shape_of(inner)
        parts.append(name + ("" if name in schema.get("required", []) else "?") + (f": {below}" if below else ""))
    return "{" + ", ".join(parts) + "}" if parts else ""
