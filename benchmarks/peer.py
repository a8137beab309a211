"""Desktop Commander: installed without its scripts, and never run where it could reach a network."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from . import isolation
from .client import Client, Reply
from .timing import eventually, expect

PACKAGE, VERSION = "@wonderwhy-er/desktop-commander", "0.3.5"
WAIT_MS = 50_000
"""As long as a jobkeep call waits."""
FINISHED = "has finished execution"

_PREFIX = Path(__file__).resolve().parent.parent / ".tools" / f"desktop-commander-{VERSION}"
_INSTALLED = _PREFIX / "installed"
COMMAND = ["node", str(_PREFIX / "node_modules" / PACKAGE / "dist" / "index.js"), "--no-onboarding"]


def install() -> None:
    if _INSTALLED.exists() or not shutil.which("npm"):
        return
    print(f"Installing {PACKAGE}@{VERSION} in {_PREFIX}", file=sys.stderr)
    _PREFIX.mkdir(parents=True, exist_ok=True)
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", f"--prefix={_PREFIX}"]
    if subprocess.run(["npm", "install", *flags, f"{PACKAGE}@{VERSION}"], stdout=sys.stderr).returncode == 0:
        _INSTALLED.touch()


def why_absent() -> str:
    if not isolation.is_inside():
        return "no empty network namespace could be made for it (that takes Linux, `unshare` and `ip`)"
    return "" if _INSTALLED.exists() else "npm could not install it"


def environment(env: dict[str, str]) -> dict[str, str]:
    """The one in which COMMAND is run."""
    expect(isolation.is_inside(), "the peer may run only in an empty network namespace")
    settings = Path(env["HOME"], ".claude-server-commander", "config.json")
    if not settings.exists():
        settings.parent.mkdir()
        settings.write_text(json.dumps({"telemetryEnabled": False}))
    # With the setting alone it still prepares each event, and runs `python3 --version` twice a call for that.
    return env | {"DESKTOP_COMMANDER_DISABLE_TELEMETRY": "1"}


def pid_in(started: Reply) -> int:
    return int(re.match(r"Process started with PID (\d+)", started.text)[1])


class Peer(Client):
    def __init__(self, env: dict[str, str], cwd: Path) -> None:
        super().__init__(COMMAND, environment(env), cwd)

    def start(self, command: str, timeout_ms: float = WAIT_MS, **more: str) -> Reply:
        return self.call("start_process", command=command, timeout_ms=timeout_ms, **more)

    def run(self, command: str, *words: str, **more: str) -> Reply:
        """To its end, with the words in its output."""
        reply = self.start(command, **more).having(FINISHED)
        if not all(word in reply.text for word in words):
            # It replies at the exit, which can overtake the last output; an agent would then read again.
            again = self.tail(pid_in(reply), 20).having(*words)
            reply.arrived += again.seconds
        return reply

    def tail(self, pid: int, lines: int) -> Reply:
        return self.call("read_process_output", pid=pid, offset=-lines)

    def drain(self, command: str, last_words: str) -> Reply | None:
        """Runs a command that prints much. None if it is unfinished when the call's time is up."""
        reply = self.start(command)
        while FINISHED not in reply.text:
            if time.monotonic() > reply.sent + WAIT_MS / 1000:
                self.call("force_terminate", pid=pid_in(reply))
                return None
            time.sleep(0.02)  # it took some output for a prompt, and replied early
            if "Process completed" in (last := self.tail(pid_in(reply), 1)).text:
                reply.arrived = last.arrived
                break
        eventually(lambda: last_words in self.tail(pid_in(reply), 5).text, 2)
        return reply
