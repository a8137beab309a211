"""MCP over HTTP, and the dashboard."""

import json
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..bench import NODE_MODULES, Bench, Site
from ..noise import END, GB, MB, NEEDLE, captured, haystack
from ..scaling import Probe, growth
from ..tables import DETAILS, Row, ms, times
from ..timing import expect, medians
from ..web_client import WebClient, WebServer
from .calls import echo_hi
from .tools import at_once


def http(bench: Bench) -> Iterator[Row]:
    """Calls over HTTP against the same on stdio, and 32 clients at once."""
    site = bench.site()
    server, stdio = WebServer(site), site.jobkeep()
    client = WebClient(server)
    job = captured(stdio, haystack(site, 2 * MB))["job_id"]

    def tail(through: WebClient) -> float:
        return through.call("get_output", job_id=job, tail=20).having(f"\n{END}").seconds

    for work, trial in (("`echo hi`", echo_hi), ("`tail: 20`", tail)):
        ours, piped = medians(bench.size(10, 2), partial(trial, client), partial(trial, stdio), burst=20)
        yield Row(DETAILS, f"{work} over HTTP", ms(ours), ratio=times(ours, piped, "stdio"))
    yield from at_once("HTTP clients", [WebClient(server) for _ in range(32)], Probe(client))


def dashboard(bench: Bench) -> Iterator[Row]:
    """The dashboard's log view on 100 MB and 1 GB: its requests, and the page in Chromium."""
    site = bench.site()
    server = WebServer(site)
    page, probe = WebClient(server), Probe(WebClient(server))
    sizes = bench.size((100 * MB, GB), (4 * MB, 40 * MB))
    jobs = {size: captured(page, haystack(site, size))["job_id"] for size in sizes}

    def opening(size: int) -> float:
        window, seconds = page.get(f"jobs/{jobs[size]}/log", backward="true")
        expect(window["lines"][-1]["text"] == END, window["lines"][-1])
        return seconds

    def jumping(size: int) -> float:
        window, seconds = page.get(f"jobs/{jobs[size]}/log", byte=f"0,{size // 2 - 800}")
        expect(NEEDLE in [line["text"] for line in window["lines"]], window["lines"][:20])
        return seconds

    def searching(size: int) -> float:
        window, found, total = {"end": (0, 0), "at_end": False}, [], 0.0
        while not window["at_end"]:
            position = "{},{}".format(*window["end"])
            window, seconds = page.get(f"jobs/{jobs[size]}/log", position=position, grep=NEEDLE)
            found, total = found + window["lines"], total + seconds
        expect([line["text"] for line in found] == [NEEDLE], found)
        return total

    for action, trial, need, rounds in (
        ("the last window", opening, 1, 15),
        ("a window in the middle", jumping, 1, 15),
        ("a search of it all", searching, 10, 3),
    ):
        work = f"the dashboard's log of 100 MB and 1 GB: {action}"
        yield growth(work, need, *medians(rounds, *(partial(trial, size) for size in sizes)))
        probe.beside(partial(trial, sizes[1]))
        yield probe.row(work)
    yield from _in_chromium(site, link=server.link, jobs=list(jobs.values()), rounds=bench.size(3, 1))


def _in_chromium(site: Site, **plan: object) -> Iterator[Row]:
    expect(browser := shutil.which("chromium"), "Chromium is not installed; scripts/test installs it")
    plan |= {"browserPath": browser, "lastLine": END, "needle": NEEDLE}
    command = ["node", Path(__file__).with_name("log_view.cjs"), json.dumps(plan)]
    by_job = json.loads(subprocess.check_output(command, env=site.env | {"NODE_PATH": str(NODE_MODULES)}))
    for step, need, action in (
        ("open", 1, "from loading the page to the last line"),
        ("scroll", 1, "the slowest frame while scrolling back"),
        ("search", 10, "from typing to a match in the middle"),
    ):
        seconds = (statistics.median(use[step] for use in uses) for uses in by_job)
        yield growth(f"the same logs in Chromium: {action}", need, *seconds)
