"""The API as both clients see it: a name for every shape, and a place for every method."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from .program import Json

# The clients call these themselves, to start, stop, stream and cancel.
NOT_WRAPPED = ("initialize", "shutdown", "session/subscribe", "session/run")
OF_CLIENT = ("session/create", "session/resume")
OPENING = (*OF_CLIENT, "session/fork")
# Where putting the verb first would mislead.
NAMES = {
    "rpc/describe": "describe",
    "session/queue/list": "list_queued",
    "session/queue/remove": "remove_queued",
    "session/queue/update": "update_queued",
}


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+", name)]


def pascal(name: str) -> str:
    return "".join(word.capitalize() for word in words(name))


def snake(name: str) -> str:
    return "_".join(words(name))


def camel(name: str) -> str:
    return name[0].lower() + pascal(name)[1:]


def shape(schema: Json) -> str:
    """Equal for two schemas that differ only in descriptions and defaults."""

    def bare(node: Any) -> Any:
        if isinstance(node, list):
            return [bare(item) for item in node]
        if not isinstance(node, dict):
            return node
        return {
            key: {name: bare(inner) for name, inner in value.items()} if key == "properties" else bare(value)
            for key, value in node.items()
            if key not in ("description", "default")
        }

    return json.dumps(bare(schema), sort_keys=True)


@dataclass
class Field:
    name: str
    schema: Json
    required: bool

    @property
    def doc(self) -> str:
        return str(self.schema.get("description", ""))


def fields_of(schema: Json) -> list[Field]:
    return [Field(name, inner, name in schema.get("required", [])) for name, inner in schema["properties"].items()]


def is_empty(schema: Json) -> bool:
    return schema.get("properties") == {}


@dataclass
class Wrapper:
    method: str
    name: str
    doc: str
    of_session: bool
    positional: list[Field]
    options: list[Field]
    result: Json

    @classmethod
    def of(cls, method: str, described: Json) -> Wrapper:
        fields = fields_of(described["params"])
        of_session = method not in OF_CLIENT and any(field.name == "sessionId" for field in fields)
        # A client asks for events itself, while something listens.
        hidden = ["sessionId"] * of_session + ["events"] * ("tools" in described["params"]["properties"])
        fields = [field for field in fields if field.name not in hidden]
        *nouns, verb = (method.removeprefix("session/") if of_session else method).split("/")
        name = NAMES.get(method, snake(" ".join([verb, *nouns])) + "s" * (verb == "list"))
        required, options = ([field for field in fields if field.required == wanted] for wanted in (True, False))
        return cls(method, name, described["doc"], of_session, required, options, described["result"])


class Api:
    def __init__(self, described: Json) -> None:
        self.described = described
        self.given: dict[str, str] = {shape(schema): name for name, schema in described["types"].items()}
        self.names = dict(self.given)
        # Each comes after those that it uses.
        self.types: dict[str, Json] = {}
        for name, schema in described["types"].items():
            self.declare(name, schema)
        for group in ("methods", "requests", "notifications"):
            for method, parts in described[group].items():
                for part in ("params", "result"):
                    if part in parts:
                        self.declare(self.name_of(method, part), parts[part])
        self.events = [self.declare_event(kind, data) for kind, data in described["events"].items()]
        self.wrappers = [Wrapper.of(*pair) for pair in described["methods"].items() if pair[0] not in NOT_WRAPPED]

    @staticmethod
    def name_of(method: str, part: str) -> str:
        return pascal(method) + pascal(part)

    def declare_event(self, kind: str, data: Json) -> str:
        envelope = self.described["types"]["SessionEvent"]
        self.visit(pascal(kind) + "Data", data)
        properties = {**envelope["properties"], "type": {"const": kind}, "data": data}
        self.declare(name := pascal(kind) + "Event", {**envelope, "properties": properties})
        return name

    def declare(self, name: str, schema: Json) -> None:
        """Gives a shape this name. The first name of a shape is the one that other shapes use for it."""
        if name in self.types:
            assert shape(self.types[name]) == shape(schema), f"two shapes would be named {name}"
            return
        stem = re.sub("(Params|Data)$", "", name)
        for key, inner in schema.get("properties", {}).items():
            self.visit(stem + pascal(key), inner)
        for variant in schema.get("oneOf", []):
            tag = variant.get("properties", {}).get("type", {}).get("const", "variant")
            self.visit(pascal(tag) + name, variant)
        self.types[name] = schema
        self.names.setdefault(shape(schema), name)

    def visit(self, name: str, schema: Json) -> None:
        if given := self.given.get(shape(schema)):
            self.declare(given, self.described["types"][given])
        elif isinstance(element := schema.get("items", schema.get("additionalProperties")), dict):
            self.visit(name + "Item", element)
        elif shape(schema) not in self.names and ("properties" in schema or "oneOf" in schema):
            self.declare(name, schema)

    def result_of(self, wrapper: Wrapper) -> str:
        return self.given.get(shape(wrapper.result), self.name_of(wrapper.method, "result"))
