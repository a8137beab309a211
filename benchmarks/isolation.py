"""Moves the whole run into an empty network namespace, since the peer calls home and downloads a browser."""

import os
import shutil
import subprocess
import sys

import psutil

_LEFT = "JOBKEEP_BENCHMARK_LEFT_NAMESPACE"
_OWN = "/proc/self/ns/net"
# The first needs root. The second keeps the user's id, as PostgreSQL will not run as root.
_WAYS = (["--net"], ["--net", "--map-current-user", "--keep-caps"])
_WITH_LOOPBACK = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]


def is_inside() -> bool:
    if _LEFT not in os.environ or os.environ[_LEFT] == os.readlink(_OWN):
        return False
    return [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


def enter() -> None:
    """Starts this program again inside. Returns only if that cannot be done."""
    if _LEFT in os.environ or not shutil.which("unshare"):
        return
    for way in _WAYS:
        prefix = ["unshare", *way, *_WITH_LOOPBACK]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            command = [*prefix, sys.executable, "-m", __package__, *sys.argv[1:]]
            os.execvpe("unshare", command, os.environ | {_LEFT: os.readlink(_OWN)})
