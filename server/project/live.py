"""A project that follows the edits to its files."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...jobs.errors import Refused
from .discovery import Reading, read_project
from .project import Project
from .root import ProjectOptions, find_config, find_root, local_path

_OTHER_PROJECTS = 64


class LiveProject:
    """The root is fixed for life, since jobs belong to it; all else is read again when it changes."""

    def __init__(self, options: ProjectOptions, *, deferred: bool = False) -> None:
        """A `deferred` project is read, and refused for bad settings, only once `current` is called."""
        self._options = options
        self._root = find_root(options)
        self._others: dict[Path, LiveProject] = {}
        if not deferred:
            self.current(scripts=False)

    @property
    def root(self) -> Path:
        return self._root

    @cached_property
    def _reading(self) -> Reading:
        self._config = find_config(self._options, self._root)
        reading = read_project(self._root, self._config, self._options, None)
        self._project: Project = reading.project
        self._announced = reading.project
        return reading

    def current(self, scripts: bool = True) -> Project:
        """The same object for as long as nothing changes. Without `scripts`, only settings are checked."""
        reading = self._reading
        if reading.settings_inputs.changed() or (scripts and reading.script_inputs.changed()):
            self._reading = read_project(self._root, self._config, self._options, reading)
            if self._reading.project != self._project:
                self._project = self._reading.project
        return self._project

    def at(self, folder: str) -> Project:
        """The project that another folder is in, under this server's flags."""
        path = os.path.join(self._root, local_path(folder))
        if not os.path.isdir(path):
            raise Refused(f"project_dir {folder!r:.200} is not a folder. A relative one starts at {self._root}.")
        options = replace(self._options, cwd=path, config=self._config)
        root = find_root(options)
        if root == self._root:
            return self.current()
        other = self._others.pop(root, None) or LiveProject(options)
        self._others[root] = other
        if len(self._others) > _OTHER_PROJECTS:
            del self._others[next(iter(self._others))]
        return other.current()

    async def watch(self, on_change: Callable[[], Awaitable[None]]) -> None:
        """Calls `on_change` after each change to the project, until cancelled."""
        from .watching import FolderWatch

        while True:
            folders = self._folders()
            with FolderWatch(folders) as watch:
                while watch.alive and folders == self._folders():
                    if self._project is self._announced:
                        await watch.stirred()
                    if self.current() is not self._announced:
                        self._announced = self._project
                        await on_change()

    def _folders(self) -> set[str]:
        return self._reading.settings_inputs.folders() | self._reading.script_inputs.folders()
