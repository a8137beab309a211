"""Waiting on conditions, under a deadline."""

import socket
import time
from contextlib import suppress

import anyio
import psutil


async def eventually(condition, seconds=20):
    """Gives the first true value of `condition`, which may be async."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if hasattr(value, "__await__") else value:
            return value
        assert time.monotonic() < deadline, f"not within {seconds} s"
        await anyio.sleep(0.02)


def is_alive(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def accepts(port, host="127.0.0.1"):
    with suppress(OSError), socket.create_connection((host, port), 2):
        return True
    return False
