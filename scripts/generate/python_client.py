"""The Python client's types and methods, laid out as Black would."""

from __future__ import annotations

import json
import textwrap

from .api import OPENING, Api, Field, Wrapper, fields_of, is_empty, shape, snake
from .program import BANNER, Json

WIDTH = 120
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict[str, Any]"}
# What the client takes in place of the wire's form.
FRIENDLY = {"contentBlocks": "Prompt", "tools": "Sequence[ToolLike]", "cwd": "StrPath"}


def annotation(api: Api, schema: Json, module: str = "") -> str:
    if name := api.names.get(shape(schema)):
        return module + name
    if "const" in schema or "enum" in schema:
        return f"Literal[{', '.join(map(json.dumps, schema.get('enum') or [schema['const']]))}]"
    if "items" in schema:
        return f"list[{annotation(api, schema['items'], module)}]"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"dict[str, {annotation(api, schema['additionalProperties'], module)}]"
    return SCALARS.get(schema.get("type", ""), "Any")


def bracketed(start: str, items: list[str], end: str, indent: str = "") -> str:
    line = f"{indent}{start}{', '.join(items)}{end}"
    return (
        line if len(line) <= WIDTH else "\n".join([indent + start, *(f"{indent}    {i}," for i in items), indent + end])
    )


def docstring(lines: list[str], indent: str) -> str:
    text = "\n".join(textwrap.fill(line, WIDTH - 6, initial_indent=indent, subsequent_indent=indent) for line in lines)
    return f'{indent}"""{text.strip()}' + (f'\n{indent}"""' if "\n" in text else '"""')


def typed_dict(api: Api, head: str, fields: list[Field]) -> str:
    lines = [f"class {head}:"]
    for field in fields:
        lines += textwrap.wrap(field.doc, WIDTH, initial_indent="    # ", subsequent_indent="    # ")
        lines.append(f"    {field.name}: {annotation(api, field.schema)}")
    return "\n".join(lines if fields else [*lines, "    pass"])


def declaration(api: Api, name: str, schema: Json) -> list[str]:
    if "enum" in schema:
        return [bracketed(f"{name} = Literal[", [json.dumps(value) for value in schema["enum"]], "]")]
    if "oneOf" in schema:
        return [bracketed(f"{name} = Union[", [annotation(api, variant) for variant in schema["oneOf"]], "]")]
    if (given := api.given.get(shape(schema), name)) != name:
        return [f"{name} = {given}"]
    required, optional = ([f for f in fields_of(schema) if f.required == wanted] for wanted in (True, False))
    if not required or not optional:
        return [typed_dict(api, f"{name}(TypedDict{', total=False' * bool(optional)})", required + optional)]
    # Python 3.10 has no NotRequired.
    base = typed_dict(api, f"_{name}(TypedDict)", required)
    return [base, typed_dict(api, f"{name}(_{name}, total=False)", optional)]


def module(doc: str, imports: str, parts: list[str]) -> str:
    return "\n\n\n".join([f'# {BANNER}\n"""{doc}"""\n\n{imports}', *parts]) + "\n"


def types_module(api: Api) -> str:
    parts = [part for name, schema in api.types.items() for part in declaration(api, name, schema)]
    parts.append(
        "# The commonest events. Others come too, as a SessionEvent.\n" + bracketed("Event = Union[", api.events, "]")
    )
    imports = "from typing import Any, Literal, TypedDict, Union"
    return module("The API's values, with the keys that they have on the wire.", imports, parts)


def method(api: Api, wrapper: Wrapper, prefix: str) -> str:
    def parameter(field: Field) -> str:
        kind = FRIENDLY.get(field.name) or annotation(api, field.schema, "_types.")
        return f"{snake(field.name)}: {kind}" + ("" if field.required else " | None = None")

    fields = wrapper.positional + wrapper.options
    parameters = ["self", *map(parameter, wrapper.positional), *["*"] * bool(wrapper.options)]
    parameters += map(parameter, wrapper.options)
    result = "None" if is_empty(wrapper.result) else "_types." + api.result_of(wrapper)
    result = f"{prefix}Session" if wrapper.method in OPENING else "Result" if result == "_types.RunResult" else result
    call = f'{"await " * bool(prefix)}self._invoke("{wrapper.method}", params)'
    notes = [f":param {snake(field.name)}: {field.doc}" for field in fields if field.doc]
    indent = " " * 8
    return "\n".join(
        [
            bracketed(f"{'async ' * bool(prefix)}def {wrapper.name}(", parameters, f") -> {result}:", " " * 4),
            docstring([wrapper.doc, *[""] * bool(notes), *notes], indent),
            bracketed("params: Json = {", [f'"{field.name}": {snake(field.name)}' for field in fields], "}", indent),
            indent + call if result == "None" else bracketed("return cast(", [f'"{result}"', call], ")", indent),
        ]
    )


def methods_module(api: Api) -> str:
    imports = """\
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

if TYPE_CHECKING:
    from . import types as _types
    from ._async import AsyncSession
    from ._sync import Session
    from ._tools import ToolLike
    from ._values import Json, Prompt, Result, StrPath"""
    classes = []
    for prefix in ("", "Async"):
        for owner in ("Client", "Session"):
            head = f"class {prefix}{owner}Methods:\n    {'async ' * bool(prefix)}def _invoke"
            head += "(self, method: str, params: Json) -> Any:\n        raise NotImplementedError"
            own = [
                method(api, wrapper, prefix) for wrapper in api.wrappers if wrapper.of_session == (owner == "Session")
            ]
            classes.append("\n\n".join([head, *own]))
    return module("A typed call for each method of the API.", imports, classes)
