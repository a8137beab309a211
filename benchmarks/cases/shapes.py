"""Output of awkward shapes, and reports in much of it."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

from ..bench import Bench, Site
from ..noise import END, MB, NEEDLE, varied_lines
from ..scaling import Call, Probe, scaled
from ..tables import FURTHER, Row, at_most, compared, figure, ms
from ..timing import eventually, expect, medians

_ALTERNATE = "import os, sys\nfor n in range(int(sys.argv[1])): os.write(1 + n % 2, b'line %d\\n' % n)"


def shapes(bench: Bench) -> Iterator[Row]:
    """One 100 MB line, 10 million short lines, alternating streams: captured, read and searched."""
    site = bench.site()
    site.write("alternate.py", _ALTERNATE)
    probe = Probe(site.jobkeep())
    for shape, large, command in (
        ("10 MB and 100 MB of usual lines", 100 * MB, lambda size: varied_lines(site, max(size, MB))),
        ("one line of 10 MB and 100 MB", 100 * MB, "head -c {} /dev/zero | tr '\\0' x; echo".format),
        ("1 and 10 million short lines", 10**7, "seq {}".format),
        (
            "100,000 and a million lines, streams alternating",
            10**6,
            f"'{sys.executable}' alternate.py {{}}".format,
        ),
        ("1 and 10 million frames of a progress bar", 10**7, "seq {} | tr '\\n' '\\r'; echo".format),
    ):
        large = bench.size(large, large // 10)
        yield from _one_shape(site, probe, shape, command, (large // 10, large), bench.size(3, 1))


def _one_shape(
    site: Site, probe: Probe, shape: str, printing: Callable[[int], str], sizes: tuple[int, int], rounds: int
) -> Iterator[Row]:
    jobs: dict[int, str] = {}

    def command(size: int) -> str:
        # The pause puts END last in the merged view, whichever stream the keeper reads first.
        return f"echo {NEEDLE}; {printing(size)}; sleep 0.005; echo {END}"

    def capture(call: Call, size: int) -> float:
        if size in jobs:
            probe.server.call("clear_jobs", job_id=jobs[size]).having(cleared=1)
        reply = call("run_command", command=command(size), wait_seconds=110).having(exit_code=0)
        expect(END in reply["output"], reply.text)
        jobs[size] = reply["job_id"]
        return reply.seconds

    def redirect(size: int) -> float:
        seconds = site.run("bash", "-c", f"{{ {command(size)}; }} > redirected 2>&1")
        (site.project / "redirected").unlink()
        return seconds

    def read(tool: str, arguments: dict[str, object], shown: str, call: Call, size: int) -> float:
        reply = call(tool, job_id=jobs[size], **arguments)
        expect(shown in (reply["matched"] or reply["output"] or ""), reply.text)
        return reply.seconds

    yield from scaled(f"{shape}: capture", capture, sizes, probe, rounds=rounds, floor=redirect)
    for work, need, *reading in (
        ("`tail: 20`", 1, "get_output", {"tail": 20}, END),
        ("the first page", 1, "get_output", {"tail": 0}, NEEDLE),
        ("`grep`", 10, "get_output", {"grep": NEEDLE, "context": 2}, NEEDLE),
        ("`until` a line", 10, "wait_job", {"until": f"log:{NEEDLE}"}, NEEDLE),
    ):
        turns = rounds * 3 if need == 1 else rounds
        yield from scaled(f"{shape}: {work}", partial(read, *reading), sizes, probe, need=need, rounds=turns)
    probe.server.call("clear_jobs").having(cleared=2)


def reports(bench: Bench) -> Iterator[Row]:
    """How fast a report passes over noise, and reports of many errors."""
    site = bench.site()
    server = site.jobkeep()
    probe, size = Probe(server), bench.size(30 * MB, 10 * MB)  # below 32 MB, so all of it is read

    def errors(count: int) -> str:
        return f"seq -f 'src/app.ts(%.0f,7): error TS2322: Wrong type.' {count}"

    def ended(command: str) -> str:
        """With a tail given, a reply has no report, so the log has not been parsed yet."""
        job = server.call("run_command", command=f"sleep 0.05; {command}; exit 2", mode="start")["job_id"]
        eventually(lambda: server.call("get_output", job_id=job, tail=1)["status"] == "failed")
        return job

    def first_look(call: Call, job: str) -> float:
        reply = call("get_output", job_id=job)
        report = reply["report"]
        expect(report and report["diagnostics"][0]["line"] == 1 and "partial" not in report, reply.text)
        return reply.seconds

    noisy = f"{errors(1)}; {varied_lines(site, size)}"
    parsed = ended(noisy)
    first, again = medians(
        bench.size(7, 2),
        lambda: first_look(server.call, ended(noisy)),
        lambda: first_look(server.call, parsed),
    )
    yield Row(
        FURTHER,
        "a report on one error before 30 MB of noise",
        f"{figure(size / first / MB)} MB/s ({ms(first)})",
        target="passes over noise at 200 MB/s or more",
        result=at_most(first, size / (200 * MB)),
    )
    yield compared("the same report, asked for again", again)
    first_look(probe.call, ended(noisy))
    yield probe.row("a report on 30 MB of noise")
    yield from scaled(
        "a report of 10,000 and 100,000 errors",
        lambda call, count: first_look(call, ended(errors(count))),
        bench.size((10_000, 100_000), (1_000, 10_000)),
        probe,
    )
