"""Finds the folders of a monorepo's packages.

The walk is ours, not a glob library's, because each folder that it looks in must be watched.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ....jobs import limits
from ....jobs.errors import Refused
from ..inputs import Inputs

MAX_PATTERNS = 2_000
MAX_FOLDERS = 50_000
MAX_YAML_CHARS = 256 << 10
_INSTALLED = ("node_modules", "bower_components")

Tails = set[tuple[str, ...]]
"""What is left of some patterns, in segments, once a folder's path has been matched."""


def short_name(package_name: str, path: str) -> str:
    """`web` for the package `@acme/web`, and for one with no name in `apps/web`."""
    return package_name.rpartition("/")[2] or os.path.basename(path)


def pnpm_patterns(root: str, inputs: Inputs) -> list[str]:
    import yaml

    path = os.path.join(root, "pnpm-workspace.yaml")
    text = inputs.text(path)
    limits.check(path, len(text), MAX_YAML_CHARS, "characters")
    try:
        # BaseLoader makes only strings, lists and dicts. Its C twin overflows the stack on deep nesting.
        document = yaml.load(re.sub(r"(?m)(?<![ \t])[ \t]++$", "", text), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise Refused(f"{place}: this is not valid YAML: {getattr(error, 'problem', 'unreadable')}.") from None
    patterns = (document.get("packages") if isinstance(document, dict) else document) or []
    if not isinstance(patterns, list):
        raise Refused(f"{path}: `packages` should be a list of folder patterns.")
    return [pattern for pattern in patterns if isinstance(pattern, str)]


def find_packages(root: str, patterns: list[str], inputs: Inputs) -> list[str]:
    """The sorted paths, from the root, of the matching folders that hold a package.json."""
    wanted = _compile(pattern for pattern in patterns if not pattern.startswith("!"))
    unwanted = _compile(pattern[1:] for pattern in patterns if pattern.startswith("!"))
    packages, pending, visited = [], [("", wanted, unwanted)], 0
    while pending:
        path, wanted, unwanted = pending.pop()
        limits.check("The search for workspace packages", visited := visited + 1, MAX_FOLDERS, "folders")
        folder = os.path.join(root, path)
        if path and () in wanted and () not in unwanted and inputs.is_file(f"{folder}/package.json"):
            packages.append(path)
        names = {tail[0] for tail in wanted if tail}
        if any(map(_is_pattern, names)):
            listed = inputs.entries(folder, folders=True)
            names = {name for name in names if not _is_pattern(name)}.union(listed).difference(_INSTALLED)
        endless = any("**" in tail for tail in wanted)
        for name in names:
            tails = _step(wanted, name)
            # `**` does not go through a link, which may lead back up.
            if endless and os.path.islink(os.path.join(folder, name)):
                tails &= {()}
            if tails and name.isprintable():
                pending.append((os.path.join(path, name), tails, _step(unwanted, name)))
    return sorted(packages)


def _compile(patterns: Iterable[str]) -> Tails:
    pending, tails, count = list(patterns), set(), 0
    while pending:
        pattern = pending.pop()
        limits.check("The list of workspaces", count := count + 1, MAX_PATTERNS, "patterns")
        limits.check("A workspace pattern", len(pattern), 5 * limits.NAME_CHARS, "characters")
        if braces := re.search(r"\{([^{},]*+,[^{}]*+)\}", pattern):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            pending += [before + choice + after for choice in braces[1].split(",")]
        else:
            tails.add(tuple(part for part in re.split(r"[/\\]", pattern) if part not in ("", ".")))
    return _with_skips(tails)


def _step(tails: Tails, name: str) -> Tails:
    following = set()
    for tail in tails:
        if not tail or (name.startswith(".") and not tail[0].startswith(".")):
            continue
        if tail[0] == "**":
            following.add(tail)
        elif tail[0] == name or (_is_pattern(tail[0]) and fnmatchcase(name, tail[0])):
            following.add(tail[1:])
    return _with_skips(following)


def _with_skips(tails: Tails) -> Tails:
    """`**` also matches no folder at all."""
    for tail in list(tails):
        while tail and tail[0] == "**":
            tails.add(tail := tail[1:])
    return tails


def _is_pattern(segment: str) -> bool:
    return "*" in segment or "?" in segment or "[" in segment
