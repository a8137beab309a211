"""Which development tools a project has a use for."""

import os
from pathlib import Path

_CONFIG_SUFFIXES = ("ts", "js", "mts", "mjs", "cts", "cjs")

# For each tool, the packages and the files that show its use.
_SIGNS: dict[str, tuple[list[str], list[str]]] = {
    "typecheck": (["typescript"], ["tsconfig.json"]),
    "npm_run": ([], ["package.json"]),
    "nextjs_build": (["next"], [f"next.config.{suffix}" for suffix in _CONFIG_SUFFIXES]),
    "run_e2e_tests": (["@playwright/test"], [f"playwright.config.{suffix}" for suffix in _CONFIG_SUFFIXES]),
    "execute_sql_as_role": (["supabase", "@supabase/supabase-js", "@supabase/ssr"], ["supabase"]),
}
NAMES = tuple(_SIGNS)


def used_by(root: Path, dependencies: frozenset[str]) -> set[str]:
    """The names of the tools to list for the project at `root`, which depends on those packages."""
    try:
        present = set(os.listdir(root))
    except OSError:
        present = set()
    return {
        name
        for name, (packages, files) in _SIGNS.items()
        if not dependencies.isdisjoint(packages) or not present.isdisjoint(files)
    }
