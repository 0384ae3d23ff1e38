"""What the tests of the tools share."""

import os
from pathlib import Path

from harness import call, say


def read(path, **arguments):
    return call("read", file_path=str(path), **arguments)


def write(path, content, **arguments):
    return call("write", file_path=str(path), content=content, **arguments)


def edit(path, old, new, **arguments):
    return call("edit", file_path=str(path), old_string=old, new_string=new, **arguments)


def grep(pattern, **arguments):
    return call("grep", pattern=pattern, **arguments)


def glob(pattern, **arguments):
    return call("glob", pattern=pattern, **arguments)


def after(action, reply=say("done")):
    """Does something as the user, between two of the model's calls."""

    def act(_request):
        action()
        return reply

    return act


def codes(results):
    return [result.code for result in results]


def lines_of(result):
    """The text of the numbered lines that `read` showed."""
    body = result.text.split("<content>\n")[1].split("\n")
    return [line.split(": ", 1)[1] for line in body[: body.index("")]]


def make_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def make_sparse_log(path, head):
    path.write_text(head)
    os.truncate(path, 5 << 30)


def processes_of(dsh):
    """The command line, by id, of each live process that a command of this test started."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            words = (entry / "cmdline").read_bytes().decode(errors="replace").split("\0")[:-1]
            if words and f"DSH_HOME={dsh.home}\0".encode() in (entry / "environ").read_bytes():
                found[int(entry.name)] = " ".join(words)
        except OSError:
            continue
    return {pid: line for pid, line in found.items() if pid not in (process.pid for process in dsh.processes)}


def children_of(pid):
    return [int(word) for path in Path(f"/proc/{pid}/task").glob("*/children") for word in path.read_text().split()]
