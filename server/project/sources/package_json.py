"""The scripts of package.json and its workspaces, and how each package manager takes arguments."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ....jobs.errors import Refused
from ..inputs import Inputs
from ..root import MANAGERS, up_to_repository
from ..script import Found, Package
from . import workspaces
from .commands import check_words_can_follow

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
# Yarn 1 acts on these wherever they stand, and an rc file can name a program to run in its place.
# The last two are how current Yarn's parser marks the end of its input.
_YARN_TAKES = ("--use-yarnrc", "--no-default-rc", "\x01", "\x02")


@dataclass(frozen=True, slots=True)
class Manifest:
    name: str = ""
    scripts: dict[str, str] = field(default_factory=dict)
    manager: str = ""
    workspaces: list[str] = field(default_factory=list)
    dependencies: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Manager:
    name: str

    def invoke(self, found: Found, words: list[str]) -> tuple[list[str], str]:
        if words:
            check_words_can_follow(found.name, found.command)
        if self.name == "yarn" and (taken := [word for word in words if word in _YARN_TAKES]):
            raise Refused(f"Yarn would take {taken[0]!r} for itself, so it cannot be passed to a script.")
        # A `--` before the name ends the options of every manager. After the name, npm and bun drop one,
        # pnpm and current Yarn pass it on, and Yarn 1 drops it with all the words before it.
        early = found.name.startswith("-") or (self.name == "yarn" and ("--" in words or "--into" in words))
        late = bool(words) and (self.name == "bun" or (self.name == "npm" and not early))
        argv = [self.name, "run", *["--"] * early, found.name, *["--"] * late, *words]
        return argv, shlex.join(argv)


def scripts(manifest: Manifest, folder: str, manager: str, package: Package | None = None) -> list[Found]:
    runner = Manager(manager)
    return [
        Found(name, "package.json", command, folder, runner, package=package)
        for name, command in manifest.scripts.items()
    ]


class Packages:
    """Reads the package.json files of one project."""

    def __init__(self, root: str, inputs: Inputs, problems: list[str], last_good: dict[str, Manifest]) -> None:
        self._root, self._inputs, self._problems, self._last_good = root, inputs, problems, last_good
        self.manifests: dict[str, Manifest] = {}

    def read(self, folder: str) -> Manifest:
        try:
            manifest = _parse(os.path.join(folder, "package.json"), self._inputs)
        except Refused as error:
            self._problems.append(str(error))
            # In the middle of an edit, tools must not vanish, nor their names pass to a Makefile's targets.
            manifest = self._last_good.get(folder, Manifest())
        self.manifests[folder] = manifest
        return manifest

    def manager(self, chosen: str | None, manifest: Manifest) -> str:
        if chosen and chosen not in MANAGERS:
            raise Refused(f"--pm must be one of {', '.join(MANAGERS)}, not {chosen!r}.")
        if named := chosen or manifest.manager:
            return named
        for folder in up_to_repository(self._root, self._inputs):
            files = self._inputs.present(folder, (*_LOCK_FILES, "package.json"))
            if folder != self._root and "package.json" in files and (named := self.read(folder).manager):
                return named
            if files and files[0] in _LOCK_FILES:
                return _LOCK_FILES[files[0]]
        return "npm"

    def workspace_scripts(self, manifest: Manifest, has_pnpm_file: bool, manager: str) -> Iterator[Found]:
        try:
            patterns = manifest.workspaces
            if has_pnpm_file and (manager == "pnpm" or not patterns):
                patterns = workspaces.pnpm_patterns(self._root, self._inputs) or patterns
            paths = workspaces.find_packages(self._root, patterns, self._inputs)
        except Refused as error:
            self._problems.append(str(error))
            return
        folders = {path: os.path.normpath(f"{self._root}/{path}") for path in paths}
        manifests = {path: self.read(folder) for path, folder in folders.items()}
        labels = {path: workspaces.short_name(found.name, path) for path, found in manifests.items()}
        uses = Counter(labels.values())
        for path, found in manifests.items():
            package = Package(labels[path] if uses[labels[path]] == 1 else path, path, found.name)
            yield from scripts(found, folders[path], manager, package)


def _parse(path: str, inputs: Inputs) -> Manifest:
    text = inputs.text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        # Bun allows comments and trailing commas. The other managers say themselves that they do not.
        from ..jsonc import parse_jsonc

        document = parse_jsonc(path, text)
    if not isinstance(document, dict):
        raise Refused(f"{path} should hold a JSON object.")
    patterns = _part(_part(document, "workspaces", dict), "packages", list) or _part(document, "workspaces", list)
    manager = _part(document, "packageManager", str).partition("@")[0].strip()
    return Manifest(
        name=_part(document, "name", str),
        scripts={
            name: command if command.isascii() else command.encode(errors="replace").decode()
            for name, command in _part(document, "scripts", dict).items()
            # JSON has no comments, so people write them as keys that begin with `//`, or as empty scripts.
            if isinstance(command, str) and command.strip() and name and not name.startswith("//")
        },
        manager=manager if manager in MANAGERS else "",
        workspaces=[pattern for pattern in patterns if isinstance(pattern, str)],
        dependencies=frozenset().union(*[_part(document, kind, dict) for kind in _DEPENDENCIES]),
    )


def _part(document: dict[str, Any], key: str, kind: type) -> Any:
    value = document.get(key)
    return value if isinstance(value, kind) else kind()
