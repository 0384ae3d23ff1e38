"""The platform wheel's `dsh` command. In the wheel this is a package, with the programs beside it."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and commands would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    binary = os.path.join(os.path.dirname(__file__), "dsh")
    os.execv(binary, [binary, *sys.argv[1:]])
