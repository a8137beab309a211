"""What a run was made on."""

import os
import platform
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from . import peer


def describe(peer_absence: str, quick: bool) -> str:
    hardware = f"{_processor()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    system = f"{platform.system()} {platform.release()} {platform.machine()}, logs on {_file_system()}"
    programs = [
        *(f"{name} {version(name)}" for name in ("jobkeep", "mcp")),
        f"Python {platform.python_version()}",
        f"SQLite {sqlite3.sqlite_version}",
        *(f"{name} {_version(name)}" for name in ("node", "npm", "bash", "grep") if shutil.which(name)),
    ]
    against = f"was not run: {peer_absence}" if peer_absence else peer.VERSION
    lines = [
        f"- Measured on {time.strftime('%Y-%m-%d')}, with the CPU {psutil.cpu_percent(1):.0f}% busy beforehand.",
        f"- {hardware}; {system}.",
        f"- {', '.join(programs)}.",
        f"- The peer, Desktop Commander, {against if peer_absence else 'is at version ' + against}.",
    ]
    if quick:
        lines.append("- **A quick run: sizes are smaller than the rows say, and no target is judged.**")
    return "\n".join(lines)


def _processor() -> str:
    path = Path("/proc/cpuinfo")
    named = path.exists() and re.search(r"model name\s*: (.+)", path.read_text())
    return named[1] if named else platform.processor() or "Unnamed processor"


def _file_system() -> str:
    scratch = Path(tempfile.gettempdir()).resolve()
    mounts = [each for each in psutil.disk_partitions(all=True) if scratch.is_relative_to(each.mountpoint)]
    return max(reversed(mounts), key=lambda each: len(each.mountpoint)).fstype


def _version(program: str) -> str:
    return re.search(r"\d+(\.\d+)+", subprocess.check_output([program, "--version"], text=True))[0]
