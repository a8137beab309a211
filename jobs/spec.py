"""What to run: all that is needed to start a job, and to start it again."""

import functools
import shutil
from dataclasses import dataclass, field

from . import limits


@dataclass(frozen=True, slots=True)
class JobSpec:
    name: str
    command: str
    """How the job is shown. What runs is `argv`."""
    argv: list[str]
    cwd: str
    script: str = ""
    """The script's own name, as an allow-list knows it. Empty for a free command."""
    env: dict[str, str] = field(default_factory=dict)
    """Added to the inherited environment. Stored for restarts, never shown."""
    timeout_seconds: float = 0
    ready: str = ""
    """The `until` condition that `ready` stands for."""
    hold_stdin: bool = False
    tty: bool = False
    after: list[str] = field(default_factory=list)
    queue: str = ""
    queue_slots: int = 1
    max_memory_mb: float = 0
    max_log_bytes: int = limits.DEFAULT_LOG_BYTES
    log_folder: str = ""
    """Where to write `{epoch ms}-{script}-output.log` and `-error.log`, instead of the job's folder."""
    report_files: list[str] = field(default_factory=list)
    """Narrows the report's diagnostics to these files."""
    report_detail: bool = False
    """Whether the report lists results per test file and per test."""


def shell_argv(command: str) -> list[str]:
    """The words that run `command` in bash, or in sh where there is none."""
    # Without --norc, bash reads .bashrc when SSH_CLIENT is set.
    return ["bash", "--norc", "-c", command] if _has_bash() else ["sh", "-c", command]


@functools.cache
def _has_bash() -> bool:
    return shutil.which("bash") is not None
