"""The TypeScript client's types and methods, laid out as Prettier would."""

from __future__ import annotations

import json
import textwrap

from .api import OPENING, Api, Field, Wrapper, camel, fields_of, is_empty, pascal, shape
from .program import BANNER, Json

WIDTH = 120
SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "object": "object"}
# What the client takes in place of the wire's form.
FRIENDLY = {"contentBlocks": "Prompt", "tools": "readonly Tool[]"}


def annotation(api: Api, schema: Json, module: str = "") -> str:
    if name := api.names.get(shape(schema)):
        return module + name
    if "const" in schema or "enum" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "items" in schema:
        element = annotation(api, schema["items"], module)
        return f"({element})[]" if " " in element else f"{element}[]"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"Record<string, {annotation(api, schema['additionalProperties'], module)}>"
    return SCALARS.get(schema.get("type", ""), "unknown")


def comment(doc: str) -> list[str]:
    lines = textwrap.wrap(doc.replace("*/", "*\\/"), WIDTH - 9)
    return ["  /**", *(f"   * {line}" for line in lines), "   */"] if lines[1:] else [f"  /** {x} */" for x in lines]


def union(name: str, members: list[str]) -> str:
    line = f"export type {name} = {' | '.join(members)};"
    return line if len(line) <= WIDTH else "\n  | ".join([f"export type {name} =", *members]) + ";"


def interface(name: str, members: list[tuple[Field, str]]) -> str:
    lines = [f"export interface {name} {{"]
    for field, kind in members:
        lines += [*comment(field.doc), f"  {field.name}{'' if field.required else '?'}: {kind};"]
    return "\n".join([*lines, "}"]) if members else f"export type {name} = Record<string, never>;"


def declaration(api: Api, name: str, schema: Json) -> str:
    if "enum" in schema:
        return union(name, [json.dumps(value) for value in schema["enum"]])
    if "oneOf" in schema:
        return union(name, [annotation(api, variant) for variant in schema["oneOf"]])
    if (given := api.given.get(shape(schema), name)) != name:
        return union(name, [given])
    return interface(name, [(field, annotation(api, field.schema)) for field in fields_of(schema)])


def catalogue(api: Api, group: str) -> str:
    lines = [f"export interface {pascal(group)} {{"]
    for method, entry in api.described[group].items():
        parts = "; ".join(f"{part}: {api.name_of(method, part)}" for part in ("params", "result") if part in entry)
        line = f"  {method if method.isalpha() else json.dumps(method)}: {{ {parts} }};"
        broken = line.replace("{ ", "{\n    ").replace("; ", ";\n    ").replace(" };", ";\n  };")
        lines += [*comment(entry["doc"]), line if len(line) <= WIDTH else broken]
    return "\n".join([*lines, "}"])


def types_module(api: Api) -> str:
    parts = [f"// {BANNER}", *(declaration(api, name, schema) for name, schema in api.types.items())]
    parts.append("/** The commonest events. Others come too, as a SessionEvent. */\n" + union("Event", api.events))
    parts += [catalogue(api, group) for group in ("methods", "requests", "notifications")]
    return "\n\n".join(parts) + "\n"


def kind_of(api: Api, field: Field) -> str:
    return FRIENDLY.get(field.name) or annotation(api, field.schema, "types.")


def method(api: Api, wrapper: Wrapper) -> str:
    parameters = [f"{field.name}: {kind_of(api, field)}" for field in wrapper.positional]
    members = [field.name for field in wrapper.positional]
    if wrapper.options:
        parameters.append(f"options?: {pascal(wrapper.method)}Options")
        members.insert(0, "...options")
    result = "void" if is_empty(wrapper.result) else "types." + api.result_of(wrapper)
    result = "Session" if wrapper.method in OPENING else "Result" if result == "types.RunResult" else result
    params = f"{{ {', '.join(members)} }}" if members else "{}"
    head = f"  {camel(wrapper.name)}({', '.join(parameters)}): Promise<{result}> {{"
    return "\n".join([*comment(wrapper.doc), head, f'    return this.invoke("{wrapper.method}", {params});', "  }"])


def methods_module(api: Api) -> str:
    parts = [
        f"// {BANNER}\n"
        'import type { Session } from "./client.js";\n'
        'import type * as types from "./types.js";\n'
        'import type { Prompt, Result, Tool } from "./values.js";'
    ]
    for wrapper in api.wrappers:
        if wrapper.options:
            members = [(field, kind_of(api, field)) for field in wrapper.options]
            parts.append(interface(pascal(wrapper.method) + "Options", members))
    for owner in ("Client", "Session"):
        head = f"export abstract class {owner}Methods {{\n"
        head += "  protected abstract invoke<T>(method: keyof types.Methods, params: object): Promise<T>;"
        own = [method(api, wrapper) for wrapper in api.wrappers if wrapper.of_session == (owner == "Session")]
        parts.append("\n\n".join([head, *own]) + "\n}")
    return "\n\n".join(parts) + "\n"
