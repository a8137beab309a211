"""The `jobkeep` command."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("jobkeep does not run on native Windows. Run it under WSL.")
    from .cli import jobkeep

    jobkeep(prog_name="jobkeep")
