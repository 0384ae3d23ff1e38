"""The targets, and the table that compares dsh with the best peer."""

from __future__ import annotations

from workloads import Figures

PEERS = ("upstream", "codex", "claude", "pi")

# How many times smaller than the best peer's figure dsh's must be.
RATIO_TARGETS = {
    "launch to first request, ms": 10,
    "launch to first request over HTTPS, ms": 3,
    "resume to first request, ms": 10,
    "shell step, median ms": 2.5,
    "memory after the steps, MiB": 10,
    "long reply to exit, ms": 3,
    "swarm, ms": 8,
    "swarm memory, MiB": 10,
}

# The most that dsh's figure may be, whatever the peers do.
LIMITS = {"first request, KiB": 16, "shell step, last tenth over first 90": 2}


def _comparison(row: str, medians: dict[str, Figures]) -> list[str]:
    """The cells for the ratio, the target and whether it holds."""
    own = medians["dsh"].get(row)
    best = min((medians[kind][row] for kind in PEERS if row in medians.get(kind, {})), default=None)
    ratio = best / own if own and best is not None else None
    target, holds = "-", None
    if row in LIMITS:
        target, holds = f"at most {LIMITS[row]}", None if own is None else own <= LIMITS[row]
    elif row in RATIO_TARGETS:
        target, holds = f"{RATIO_TARGETS[row]}x", None if ratio is None else ratio >= RATIO_TARGETS[row]
    return ["-" if ratio is None else f"{ratio:.2f}x", target, {True: "yes", False: "NO", None: "-"}[holds]]


def table(medians: dict[str, Figures]) -> str:
    """Markdown, with a column for each harness."""
    compared = "dsh" in medians
    head = ["figure", *medians, *(["best peer / dsh", "target", "holds"] if compared else [])]
    lines = [head, ["---", *["--:"] * (len(head) - 1)]]
    for row in dict.fromkeys(name for figures in medians.values() for name in figures):
        cells = [f"{figures[row]:.1f}" if row in figures else "-" for figures in medians.values()]
        lines.append([row, *cells, *(_comparison(row, medians) if compared else [])])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
