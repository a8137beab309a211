"""The command line. Each time includes Python's start."""

import sys
from collections.abc import Iterator
from functools import partial

from ..bench import JOBKEEP, Bench
from ..history import fill_table
from ..noise import END, MB, NEEDLE, captured, haystack
from ..scaling import growth
from ..tables import FURTHER, Row, at_most, compared, targeted
from ..timing import medians
from .start_up import SCRIPTS


def cli(bench: Bench) -> Iterator[Row]:
    """Each command, ps against import mcp, and logs and run on 10 MB and 100 MB."""
    site = bench.site(**SCRIPTS)
    server, rounds = site.jobkeep(), bench.size(5, 1)
    jobkeep = partial(site.run, JOBKEEP)
    fill_table(site, server, 100)

    def ps() -> float:
        return jobkeep("ps", prints="completed")

    def start() -> str:
        return server.call("run_command", command="exec cat", mode="start")["job_id"]

    def listing(work: str) -> Row:
        ours, floor = medians(rounds * 2, ps, lambda: site.run(sys.executable, "-c", "import mcp"))
        target = 'at most half the time of `python -c "import mcp"`'
        return targeted(compared(work, ours, floor), target, at_most(ours / floor, 0.5), FURTHER)

    yield listing("`jobkeep ps`, all jobs ended")
    start()
    yield listing("`jobkeep ps`, with a live job")
    commands = {
        "run -- echo hi": lambda: jobkeep("run", "--", "echo", "hi", prints="hi\n"),
        "start": lambda: jobkeep("start", "--json", "--", "cat", prints="running"),
        "wait": lambda: jobkeep("wait", "--json", "oldest", prints="completed"),
        "kill": lambda: jobkeep("kill", "--json", start(), prints="killed"),
        "restart": lambda: jobkeep("restart", "--json", start(), prints="running"),
        "clear": lambda: jobkeep("clear", "--json", captured(server, "true")["job_id"], prints='"cleared": 1'),
        "scripts": lambda: jobkeep("scripts", prints="vitest run"),
        "doctor": lambda: jobkeep("doctor", prints=str(site.state)),
    }
    *found, floor = medians(rounds, *commands.values(), lambda: site.run(sys.executable, "-c", ""), warm=False)
    for words, seconds in zip(commands, found, strict=True):
        yield compared(f"`jobkeep {words}`, against Python doing nothing", seconds, floor)

    sizes = bench.size((10 * MB, 100 * MB), (2 * MB, 20 * MB))
    printing = [haystack(site, size) for size in sizes]
    jobs = [captured(server, command)["job_id"] for command in printing]
    files = [str(site.log_of(job)) for job in jobs]
    for words, need, ours, floor, prints in (
        (("logs", "-n", "20"), 1, jobs, (("tail", "-n", "20"), files), END),
        (("logs", "--grep", NEEDLE), 10, jobs, (("grep", "-F", NEEDLE), files), NEEDLE),
        (("logs",), 10, jobs, (("cat",), files), END),
        (("run", "--"), 10, printing, (("bash", "-c"), printing), END),
    ):
        trials = [partial(jobkeep, *words, last, prints=prints) for last in ours]
        trials += [partial(site.run, *floor[0], last, prints=prints) for last in floor[1]]
        work = f"`jobkeep {' '.join(word for word in words if word not in (NEEDLE, '--'))}` on 10 MB and 100 MB"
        yield growth(work, need, *medians(bench.size(3, 1), *trials, warm=False))
