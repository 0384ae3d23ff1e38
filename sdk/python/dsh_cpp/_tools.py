"""Plain functions as tools, and type hints as JSON Schemas."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from . import types
from ._values import Json

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@dataclass
class Tool:
    """A function as a tool. What is not given comes from its name, docstring and type hints."""

    function: Callable[..., object]
    _: KW_ONLY
    name: str | None = None
    description: str | None = None
    parameters: Json | None = None
    parallel: bool = False
    timeout_ms: int | None = None

    def declaration(self) -> types.ToolDeclaration:
        declared: types.ToolDeclaration = {
            "name": self.name or self.function.__name__,
            "description": self.description or inspect.getdoc(self.function) or "",
            "parameters": self.parameters or parameters_of(self.function),
            "parallel": self.parallel,
        }
        if self.timeout_ms is not None:
            declared["timeoutMs"] = self.timeout_ms
        return declared


ToolLike = Union[Tool, Callable[..., object]]


@dataclass
class Content:
    """A tool's result as blocks, which can hold images."""

    blocks: Sequence[types.InputBlock]


def blocks_of(value: object) -> list[types.InputBlock]:
    if isinstance(value, Content):
        return list(value.blocks)
    return [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}]


def object_of(hints: Mapping[str, Any], required: list[str]) -> Json:
    properties = {name: schema_of(hint) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def parameters_of(function: Callable[..., object]) -> Json:
    parameters = inspect.signature(function).parameters
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values()):
        raise TypeError(f"{function.__name__} needs named parameters, or a schema: Tool(function, parameters=...)")
    hints = get_type_hints(function, include_extras=True)
    required = [name for name, each in parameters.items() if each.default is each.empty]
    return object_of({name: hints.get(name, Any) for name in parameters}, required)


def marker_of(hint: Any) -> str:
    """Required and NotRequired go by name, since Python 3.10 has them only in another package."""
    name = getattr(get_origin(hint), "__name__", "")
    return name if name in ("Required", "NotRequired") else ""


def schema_of(hint: Any) -> Json:
    """Only for types that JSON gives as they are, so that no value needs converting."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is Any:
        return {}
    if marker_of(hint):
        return schema_of(arguments[0])
    if origin is Annotated:
        return {**schema_of(arguments[0]), **{"description": note for note in arguments if isinstance(note, str)}}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        members = [schema_of(argument) for argument in arguments]
        # Python 3.10 puts an Optional around any hint whose default is None.
        is_optional = arguments[1:] == (NoneType,) and "description" in members[0]
        return {"anyOf": members, **({"description": members[0].pop("description")} if is_optional else {})}
    if origin in (list, Sequence):
        return {"type": "array", "items": schema_of(arguments[0]) if arguments else {}}
    if origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
        return {"type": "object", "additionalProperties": schema_of(arguments[1]) if arguments else {}}
    if is_typeddict(hint):
        hints = get_type_hints(hint, include_extras=True)
        marks = {key: marker_of(hints[key]) or "Required" * (key in hint.__required_keys__) for key in hints}
        return object_of(hints, [key for key, mark in marks.items() if mark == "Required"])
    if hint in SCALARS:
        return {"type": SCALARS[hint]}
    raise TypeError(f"{hint!r} is not a JSON type. Use str, numbers, lists or a TypedDict, or give a JSON Schema")
