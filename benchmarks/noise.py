"""Commands that print much."""

import random

from .bench import Site
from .client import Client, Reply

MB, GB = 10**6, 10**9
LINE = "[build] 12:04:37 transforming src/components/DataGrid/useVirtualRows.tsx 48 ms."
NEEDLE = "connection reset by peer"
END = "the last line"

_VERBS = ("compiling", "transforming", "resolved", "cached", "linking", "copied", "rendering", "checked")
_NOUNS = ("Button", "router", "DataGrid", "session", "queue", "Invoice", "parser", "index", "Wizard", "proxy")


def same_lines(size: int) -> str:
    """80 bytes each."""
    return f"yes '{LINE}' | head -c {size}"


def varied_block() -> str:
    """A megabyte of 80-byte lines that differ, as a search or a mask must cope with."""
    pick = random.Random(0)
    lines = (
        f"[{pick.randrange(10**5):05}] {pick.choice(_VERBS)} src/{pick.choice(_NOUNS).lower()}/"
        f"{pick.choice(_NOUNS)}.tsx in {pick.randrange(900)} ms, hash {pick.getrandbits(160):040x}"
        for _ in range(MB // 80)
    )
    return "".join(f"{line[:79]}\n" for line in lines)


def varied_lines(site: Site, size: int) -> str:
    if not (site.project / "noise").exists():
        site.write("noise", varied_block())
    return f"yes noise | head -n {size // MB} | xargs cat"


def haystack(site: Site, size: int) -> str:
    """NEEDLE is in the middle, so a search from either end must go on past it."""
    half = varied_lines(site, size // 2)
    return f"{half}; echo {NEEDLE}; {varied_lines(site, size - size // 2 // MB * MB)}; echo {END}"


def captured(server: Client, command: str, **more: object) -> Reply:
    reply = server.call("run_command", command=command, wait_seconds=110, **more)
    return reply.having(status="completed", dropped_bytes=None)
