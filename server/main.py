"""The `jobkeep` command."""

import gc
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("jobkeep does not run on native Windows. Run it under WSL.")
    try:
        from .cli import jobkeep

        jobkeep(prog_name="jobkeep")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # spares the exit its walks through every imported module
