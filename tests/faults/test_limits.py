"""Input at each stated limit works, and input past it is refused at once, by a server with little to spend."""

import os
import sqlite3
import subprocess
from contextlib import closing

import anyio
import psutil
import pytest

from jobkeep.jobs import limits
from support.sandbox import JOBKEEP, Sandbox

CAPPED = ("prlimit", f"--data={600 << 20}", "--cpu=30", JOBKEEP)
FAR_PAST = 8 << 20

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="prlimit is Linux's")


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    with closing(Sandbox(tmp_path_factory.mktemp("limits"))) as sandbox:
        sandbox.write("jobkeep.toml", "[scripts.count]\ncommand = \"sh -c 'echo $#' sh\"\n")
        yield sandbox


@pytest.fixture(scope="module")
async def capped(box):
    async with box.serve(command=CAPPED) as server:
        await server.start("cat >/dev/null", name="sink")
        yield server


PAST = {
    "command": (limits.COMMAND_BYTES, lambda size: ("run_command", {"command": "(" * size})),
    "argument": (limits.COMMAND_BYTES, lambda size: ("count", {"args": ["'" * size]})),
    "arguments in a string": (limits.COMMAND_BYTES, lambda size: ("count", {"args": "x" * size})),
    "arguments": (limits.ARGUMENTS, lambda size: ("count", {"args": ["x"] * min(size, 500_000)})),
    "env": (limits.ENV_BYTES, lambda size: ("run_command", {"command": "true", "env": ["A=" + "x" * size]})),
    "name": (limits.NAME_CHARS, lambda size: ("run_command", {"command": "true", "name": "x" * size})),
    "queue": (limits.NAME_CHARS, lambda size: ("run_command", {"command": "true", "queue": "x" * size})),
    "input": (limits.INPUT_BYTES, lambda size: ("send_input", {"job_id": "sink", "text": "x" * size})),
    "grep": (limits.REGEX_CHARS, lambda size: ("get_output", {"job_id": "sink", "grep": "(" * size})),
    "until": (
        limits.REGEX_CHARS,
        lambda size: ("run_command", {"command": "true", "until": "log:" + "(" * size}),
    ),
    "job_ids": (limits.JOB_IDS, lambda size: ("wait_job", {"job_ids": ["sink"] * min(size, 500_000)})),
    "after": (
        limits.JOB_IDS,
        lambda size: ("run_command", {"command": "true", "after": ["sink"] * min(size, 500_000)}),
    ),
}


@pytest.mark.parametrize("what", PAST)
async def test_past_a_limit_is_refused_and_starts_nothing(capped, what):
    limit, call = PAST[what]
    before = (await capped.call("list_jobs"))["total"]
    for size in (limit + 1, FAR_PAST):
        tool, arguments = call(size)
        with anyio.fail_after(10):
            refusal = await capped.refusal(tool, **arguments)
        assert f"the limit is {limit:,}" in refusal and len(refusal) < 300
    assert (await capped.call("list_jobs"))["total"] == before


async def test_at_each_limit_all_works(capped):
    command = "echo fits #".ljust(limits.COMMAND_BYTES, "x")
    env = ["A=".ljust(limits.ENV_BYTES, "x")]
    assert (await capped.run(command, name="x" * limits.NAME_CHARS, env=env))["output"] == "fits\n"
    assert (await capped.call("count", args=["x"] * limits.ARGUMENTS))["output"] == f"{limits.ARGUMENTS}\n"
    assert (await capped.call("count", args=["'" * limits.COMMAND_BYTES]))["output"] == "1\n"
    job = await capped.start("wc -c")
    fed = await capped.call("send_input", job_id=job["job_id"], text="x" * limits.INPUT_BYTES, eof=True, until="exit")
    assert fed["output"] == f"{limits.INPUT_BYTES}\n"
    found = await capped.call("get_output", job_id=job["job_id"], grep="1|".ljust(limits.REGEX_CHARS, "x"))
    assert str(limits.INPUT_BYTES) in found["output"]


@pytest.mark.parametrize("pattern", ["((x{999}){999}){999}", "(" * 1000 + ")" * 1000, "(x|xx)+(x+x+)+y$"])
async def test_a_short_regex_cannot_cost_much(capped, pattern):
    job = await capped.run("printf 'x%.0s' {1..5000}; echo 'y!'")
    with anyio.fail_after(20):
        result = await capped.client.call_tool("get_output", {"job_id": job["job_id"], "grep": pattern})
    assert "regular expression" in result.content[0].text or "No line matches" in result.content[0].text


@pytest.mark.parametrize("size", [limits.SETTINGS_BYTES + 1, 1 << 34])
def test_a_huge_settings_file_is_not_read(sandbox, size):
    os.truncate(sandbox.write("jobkeep.toml", ""), size)
    options = {"env": sandbox.env, "cwd": sandbox.project, "input": "", "timeout": 20}
    done = subprocess.run(CAPPED, capture_output=True, text=True, **options)
    assert done.returncode and "jobkeep.toml" in done.stderr
    assert f"the limit is {limits.SETTINGS_BYTES:,}" in done.stderr


async def test_past_the_limit_on_live_jobs(sandbox):
    async with sandbox.serve(command=CAPPED) as server:
        job = await server.start("sleep 300")
        # Rows that share one real keeper, where as many keepers would take gigabytes.
        copies = [f"copy{number}" for number in range(limits.LIVE_JOBS - 2)]
        for copy in copies:
            (sandbox.state / "jobs" / copy).symlink_to(job["job_id"])
        with closing(sqlite3.connect(sandbox.state / "jobs.db", timeout=20)) as table, table:
            row = table.execute("SELECT * FROM jobs").fetchone()[2:]
            table.executemany(f"INSERT INTO jobs VALUES (NULL, ?{', ?' * len(row)})", [(copy, *row) for copy in copies])
        last = await server.start("sleep 300")
        with anyio.fail_after(10):
            refusal = await server.refusal("run_command", command="touch ran")
        assert f"{limits.LIVE_JOBS:,} jobs are live" in refusal
        await server.call("kill_job", job_id=last["job_id"])
        assert (await server.run("echo room"))["output"] == "room\n"
    assert not (sandbox.project / "ran").exists()
