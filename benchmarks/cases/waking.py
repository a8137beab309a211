"""From something happening in a job to the reply that says so."""

import itertools
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from ..bench import Bench, Site
from ..client import Client
from ..peer import FINISHED, WAIT_MS, pid_in
from ..tables import FURTHER, TARGETS, Row, at_most, compared, ms, parts, targeted, times
from ..timing import expect, medians

_EXITS = "read word < gate; echo $word"
_REPEATS = "while read word; do echo $word; done < gate"
_LISTENS = """
import http.server, sys, time
open("gate").readline()
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler, False)
server.server_bind()
opened = time.monotonic()
server.server_activate()
open("opened", "w").write(f"{opened} {server.server_port}")
if sys.argv[1:]:
    print(f"Listening on http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
"""


class _Gate:
    """A named pipe at which a job waits, so that the moment when it goes on is ours to note."""

    def __init__(self, bench: Bench, site: Site) -> None:
        os.mkfifo(site.project / "gate")
        self._fd = os.open(site.project / "gate", os.O_RDWR)
        bench.callback(os.close, self._fd)
        self._random, self._numbers = random.Random(0), itertools.count()

    def word(self) -> str:
        return f"word{next(self._numbers)}x"

    def open(self, word: str, after: float = 0.03) -> float:
        # Unevenly, or we could fall into step with a server that polls.
        time.sleep(after + self._random.uniform(0, 0.05))
        opened = time.monotonic()
        os.write(self._fd, f"{word}\n".encode())
        return opened


def wake(bench: Bench) -> Iterator[Row]:
    """From an exit, or a matching line, to the reply: in the job's own server, and in another."""
    site = bench.site()
    own, other, peer, gate = site.jobkeep(), site.jobkeep(), site.peer(), _Gate(bench, site)

    def answer(waiter: Client, call: int, word: str, *words: str, **fields: object) -> float:
        opened = gate.open(word)
        return waiter.finish(call).having(*words, **fields).arrived - opened

    def on_exit(waiter: Client) -> float:
        job, word = own.call("run_command", command=_EXITS, mode="start")["job_id"], gate.word()
        return answer(waiter, waiter.begin("wait_job", job_id=job), word, word, exit_code=0)

    def on_line(waiter: Client) -> float:
        job, word = own.call("run_command", command=_REPEATS, mode="start")["job_id"], gate.word()
        seconds = answer(waiter, waiter.begin("wait_job", job_id=job, until=f"log:{word}"), word, matched=word)
        own.call("kill_job", job_id=job).having(status="killed")
        return seconds

    def floor() -> float:
        job, word = site.spawn("bash", "-c", _EXITS, stdout=subprocess.PIPE), gate.word()
        opened = gate.open(word)
        output = job.communicate()[0]
        seconds = time.monotonic() - opened
        expect(word.encode() in output, output)
        return seconds

    def peer_on_exit() -> float:
        return answer(peer, peer.begin("start_process", command=_EXITS, timeout_ms=WAIT_MS), "word", FINISHED)

    def peer_on_line() -> float:
        pid, word = pid_in(peer.start(_REPEATS, 1)), gate.word()
        seconds = answer(peer, peer.begin("read_process_output", pid=pid, timeout_ms=WAIT_MS), word, word)
        peer.call("force_terminate", pid=pid)
        return seconds

    ours = [partial(event, waiter) for event in (on_exit, on_line) for waiter in (own, other)]
    *found, bare, their_exit, their_line = medians(
        bench.size(21, 3), *ours, floor, peer and peer_on_exit, peer and peer_on_line
    )
    yield Row(
        TARGETS,
        "exit, or a matching line, to the reply, in another server too",
        "exit {}, in another {}; line {}, in another {}".format(*map(ms, found)),
        ms(bare),
        parts(f"exit {ms(their_exit)}", f"line {ms(their_line)}") if peer else "",
        f"the slowest {times(max(found), bare, 'floor')}",
        "5 ms",
        at_most(max(found), 0.005),
    )


def ready(bench: Bench) -> Iterator[Row]:
    """From a listener opening to the reply that says ready."""
    site = bench.site()
    server, gate = site.jobkeep(), _Gate(bench, site)
    site.write("listen.py", _LISTENS)

    def trial(flag: str) -> float:
        command = f"'{sys.executable}' -u listen.py {flag}"
        call = server.begin("run_command", command=command, mode="start", until="ready")
        gate.open("go", after=0.2)
        reply = server.finish(call)
        opened, port = (site.project / "opened").read_text().split()
        reply.having(ready=True, ports=[int(port)], urls=[f"http://127.0.0.1:{port}/"] if flag else None)
        server.call("kill_job", job_id=reply["job_id"]).having(status="killed")
        return reply.arrived - float(opened)

    found = medians(bench.size(11, 2), partial(trial, "--print"), partial(trial, ""))
    for kind, seconds in zip(("prints its URL", "prints nothing"), found, strict=True):
        row = compared(f"`ready`, for a server that {kind}", seconds)
        yield targeted(row, "within 50 ms of the listener opening", at_most(seconds, 0.05), FURTHER)
