"""A job of many processes, some of which try to get away."""

from contextlib import suppress

import psutil

from .bench import Site
from .timing import eventually

_SCRIPT = """
echo $$ > pids.new
setsid sleep 600 & echo $! >> pids.new
(sleep 600 & echo $! >> pids.new)
(setsid sleep 600 & echo $! >> pids.new)
nohup sleep 600 > /dev/null 2>&1 & echo $! >> pids.new
for n in $(seq 6 $1); do sleep 600 & echo $! >> pids.new; done
mv pids.new pids
wait
"""


def tree_command(site: Site, processes: int) -> str:
    """Four of them are awkward: in a new session, orphaned, both, and under nohup."""
    site.write("tree.sh", _SCRIPT)
    return f"exec bash tree.sh {processes}"


def grown(site: Site) -> list[psutil.Process]:
    """Waits until the tree that was just started is whole, and at rest."""
    listed = site.project / "pids"
    eventually(listed.exists)
    members = [psutil.Process(int(pid)) for pid in listed.read_text().split()]
    listed.unlink()
    eventually(lambda: all(member.status() == psutil.STATUS_SLEEPING for member in members))
    return members


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_survivors(members: list[psutil.Process]) -> int:
    survivors = list(filter(is_alive, members))
    for survivor in survivors:
        with suppress(psutil.NoSuchProcess):
            survivor.kill()
    return len(survivors)
