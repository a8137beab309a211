import json
import os
import subprocess
import sys

import pytest

from jobkeep.server.project import ProjectOptions, load_project
from jobkeep.server.project.root import WORKSPACE_VARIABLES
from support.toolchain import NODE_BIN


class Folder:
    """A scratch repository."""

    def __init__(self, path):
        self.path = path

    def write(self, files):
        """Writes text, bytes or (as JSON) a dict to each path."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps(content, indent=2) if isinstance(content, dict) else content
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self

    def scripts(self, *names):
        return self.write({"package.json": {"scripts": {name: f"echo {i}" for i, name in enumerate(names)}}})

    def options(self, within="", **flags):
        return ProjectOptions(cwd=str(self.path / within), **flags)

    def load(self, within="", **flags):
        return load_project(self.options(within, **flags))

    def names(self, within="", **flags):
        return [script.name for script in self.load(within, **flags).scripts]

    def run(self, spec, first_on_path=""):
        """Runs a job's argv, as its keeper would, and gives its stdout."""
        path = [str(first_on_path), str(NODE_BIN), os.path.dirname(sys.executable), os.environ["PATH"]]
        env = {
            "PATH": os.pathsep.join(filter(None, path)),
            "HOME": str(self.path.parent),
            "LANG": "C.UTF-8",
            "YARN_ENABLE_TELEMETRY": "0",
            "YARN_ENABLE_NETWORK": "0",
            "npm_config_update_notifier": "false",
            **spec.env,
        }
        done = subprocess.run(
            spec.argv, cwd=spec.cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        assert done.returncode == 0, (spec.argv, done.stdout, done.stderr)
        return done.stdout.decode()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for variable in WORKSPACE_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    root = tmp_path.resolve() / "repo"
    (root / ".git").mkdir(parents=True)
    return Folder(root)
