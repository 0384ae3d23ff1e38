"""The tool catalogue and the config reference."""

from __future__ import annotations

from .markdown import codes, field_rows, shape_of, table
from .program import Json


def tools_page(plugins: Json, defaults: Json) -> list[str]:
    parts = [
        "# Tool catalogue",
        "Each tool, as the model is told of it. A *value* is what programs get; the model gets a rendering of it."
        " [Tools](../tools.md) explains how they behave.",
    ]
    tools = [(tool, name) for name, plugin in plugins.items() for tool in plugin["tools"]]
    for tool, name in sorted(tools, key=lambda pair: (pair[0]["name"], pair[1])):
        is_on = bool(defaults[name]["rows"]) and tool in defaults[name]["tools"]
        rows = list(field_rows(tool["parameters"]))
        parts += [
            f"## {tool['name']}",
            f"From `{name}`; {'on' if is_on else 'off'} in a standard headless session; "
            + ("runs beside other parallel calls." if tool["parallel"] else "runs alone."),
            "> " + tool["description"].replace("\n", "\n> "),
            table(["Parameter", "Type", "Default", "Meaning"], rows) if rows else "No parameters.",
            f"Value: `{shape_of(tool['value']) or '{}'}`",
        ]
    return parts


def rows_of(plugin: str, profiles: dict[str, Json]) -> str:
    rows = sorted({row for plugins in profiles.values() for row in plugins[plugin]["rows"]})
    holders = {row: [name for name, plugins in profiles.items() if row in plugins[plugin]["rows"]] for row in rows}
    return ", ".join(
        f"`{row}`" + ("" if len(names) == len(profiles) else f" ({', '.join(names)})") for row, names in holders.items()
    )


def config_page(plugins: Json, profiles: dict[str, Json]) -> list[str]:
    parts = [
        "# Config reference",
        "The keys of each built-in plugin. After a row come the shipped profiles that mount it, unless all do."
        " [Configuration](../configuration.md) explains rows, patches and settings.",
    ]
    bare = []
    for name, plugin in plugins.items():
        rows = list(field_rows(plugin["config"]))
        if not rows:
            bare.append(name)
            continue
        parts += [f"## {name}", *([f"Row: {mounted}"] if (mounted := rows_of(name, profiles)) else [])]
        parts.append(table(["Key", "Type", "Default", "Meaning"], rows))
    return [*parts, "## Plugins without keys", codes(bare)]
