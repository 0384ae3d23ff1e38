"""The graph of services, and the check that each has all its roles."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .markdown import row, table
from .program import ROOT, Json

FROM_LAUNCHER = ("apps", "launch", "loader")


@dataclass
class Seam:
    definition: str = ""
    providers: list[str] = field(default_factory=list)
    consumers: list[str] = field(default_factory=list)
    optional_consumers: list[str] = field(default_factory=list)


def seams_of(plugins: Json) -> dict[str, Seam]:
    seams = {key: Seam(providers=["the launcher"]) for key in FROM_LAUNCHER}
    for header in sorted(ROOT.glob("src/**/*.h")):
        # A projection has a key too, with a version after a slash.
        for key in re.findall(r'^ +static constexpr std::string_view key = "(\w+)";', header.read_text(), re.M):
            seams.setdefault(key, Seam()).definition = str(header.relative_to(ROOT))
    for name, plugin in plugins.items():
        for key in plugin["provides"]:
            seams.setdefault(key, Seam()).providers.append(name)
        for key in plugin["injects"]:
            seams.setdefault(key, Seam()).consumers.append(name)
        for key in plugin["finds"]:
            seams.setdefault(key, Seam()).optional_consumers.append(name)
    return dict(sorted(seams.items()))


def missing_roles(seams: dict[str, Seam]) -> Iterator[str]:
    for key, seam in seams.items():
        roles = {"definition": seam.definition, "provider": seam.providers}
        roles["consumer"] = seam.consumers + seam.optional_consumers
        yield from (f"the seam {key} has no {role}" for role, holders in roles.items() if not holders)


def profiles_with(key: str, profiles: dict[str, Json]) -> str:
    names = [
        name
        for name, plugins in profiles.items()
        if key in FROM_LAUNCHER or any(plugin["rows"] and key in plugin["provides"] for plugin in plugins.values())
    ]
    return "all" if len(names) == len(profiles) else ", ".join(names) or "none"


def seams_page(seams: dict[str, Seam], profiles: dict[str, Json]) -> list[str]:
    rows = [
        row(
            f"`{key}`",
            f"[{seam.definition.removeprefix('src/')}](../../{seam.definition})",
            ", ".join(seam.providers),
            ", ".join(seam.consumers + [f"({name})" for name in seam.optional_consumers]),
            profiles_with(key, profiles),
        )
        for key, seam in seams.items()
    ]
    edges = [
        f"  {key} --> {needed}"
        for key, seam in seams.items()
        for needed, other in seams.items()
        if needed not in (*FROM_LAUNCHER, "settings") and set(seam.providers) & set(other.consumers)
    ]
    return [
        "# Seams",
        "Each service has a definition, providers and consumers. A consumer in brackets can do without it."
        " The last column has the shipped profiles that mount a provider.",
        table(["Key", "Definition", "Providers", "Consumers", "Profiles"], rows),
        "An arrow leads from a service to one that its providers need. Settings and the launcher's are left out.",
        "\n".join(["```mermaid", "flowchart LR", *edges, "```"]),
    ]
