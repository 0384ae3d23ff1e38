"""The reference of the API."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .api import Api, fields_of, shape
from .markdown import row, table, type_of
from .program import Json

GROUPS = {"methods": "Methods", "requests": "Requests to the client", "notifications": "Notifications"}


def link(api: Api, schema: Json) -> str:
    name = api.given.get(shape(schema))
    return f"[{name}](#{name.lower()})" if name else ""


def kind_of(api: Api, schema: Json) -> str:
    if "const" in schema:
        return f"`{schema['const']}`"
    if "items" in schema:
        return f"list of {kind_of(api, schema['items'])}"
    if "oneOf" in schema:
        return link(api, schema) or " or ".join(kind_of(api, v["properties"]["type"]) for v in schema["oneOf"])
    return link(api, schema) or type_of(schema)


def rows_of(api: Api, schema: Json, prefix: str = "") -> Iterator[str]:
    for field in fields_of(schema):
        inner = field.schema
        default = f"`{json.dumps(inner['default'])}`" if "default" in inner and "properties" not in inner else ""
        yield row(f"`{prefix}{field.name}`", kind_of(api, inner), "required" if field.required else default, field.doc)
        element = inner.get("items", inner)
        if "properties" in element and not link(api, element):
            yield from rows_of(api, element, prefix + field.name + ("[]." if "items" in inner else "."))


def spelt_out(api: Api, head: str, schema: Json) -> str:
    if "oneOf" in schema:
        return "One of these:\n\n" + "\n\n".join(spelt_out(api, head, variant) for variant in schema["oneOf"])
    if "properties" not in schema:
        return type_of(schema)
    rows = list(rows_of(api, schema))
    return table([head, "Type", "Default", "Meaning"], rows) if rows else f"{head}: none."


def described(api: Api, head: str, schema: Json) -> str:
    return f"{head}: {named}." if (named := link(api, schema)) else spelt_out(api, head, schema)


def api_page(api: Api) -> list[str]:
    parts = ["# API reference", "What `rpc/describe` returns. [The API](../api.md) explains how the parts fit."]
    for group, title in GROUPS.items():
        parts.append(f"## {title}")
        for method, entry in api.described[group].items():
            parts += [f"### {method}", entry["doc"], described(api, "Parameter", entry["params"])]
            parts += [described(api, "Result", entry["result"])] if "result" in entry else []
    parts += ["## Events", "The `data` of the commonest. [The session log](../session-log.md#events) has them all."]
    for kind, data in api.described["events"].items():
        parts += [f"### {kind}", described(api, "Data", data)]
    parts.append("## Types")
    for name, schema in api.described["types"].items():
        parts += [f"### {name}", spelt_out(api, "Key", schema)]
    return parts
