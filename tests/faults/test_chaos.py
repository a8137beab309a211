"""Servers and the command line use jobs while servers, launchers and keepers are killed and stopped.

    pytest tests/faults/test_chaos.py -s --chaos-jobs 10000 --chaos-kills 500 --chaos-seed 2

The seed fixes each actor's choices. How they interleave is up to the machine.
"""

import asyncio
import json
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import MCPError

from support.sandbox import JOBKEEP
from support.waiting import eventually, is_alive

from .ledger import LIVE, Ledger

SERVERS, CALLERS_EACH = 3, 2
AT_REST_DESCRIPTORS = 24
GONE = re.compile(r"No job has the id or name '(\w+)'|Job (\w+) has ended, and was cleared")


class Killed(Exception):
    """The server or command that was asked has been killed by this run."""


class Chaos:
    def __init__(self, sandbox, jobs, kills, seed):
        self.sandbox, self.jobs, self.kills, self.seed = sandbox, jobs, kills, seed
        self.ledger = Ledger(sandbox)
        self.services = [self.ledger.plan(endless=True, name=f"service{n}") for n in range(2)]
        self.recent = []
        self.servers, self.command = {}, None
        self.tally = Counter()
        self.calm = anyio.Event()

    async def run(self):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.wreck)
            for lane in range(SERVERS):
                tasks.start_soon(self.serve, lane)
            dice = self.dice("command line")
            while self.busy:
                await self.use(self.command_line, dice)

    def dice(self, *actor):
        return random.Random(repr((self.seed, *actor)))

    @property
    def busy(self):
        return len(self.ledger.acknowledged) < self.jobs or not self.calm.is_set()

    # Ways in

    async def serve(self, lane):
        dice = [self.dice(lane, caller) for caller in range(CALLERS_EACH)]
        while self.busy:
            async with self.sandbox.serve() as server:
                self.servers[lane] = server.process
                async with anyio.create_task_group() as tasks:
                    for each in dice:
                        tasks.start_soon(self.use, self.through(server), each)
                del self.servers[lane]
                if server.process.pid not in self.ledger.killed_pids:
                    await self.count_descriptors(server.process)

    async def count_descriptors(self, server):
        held = [os.readlink(path) for path in Path(f"/proc/{server.pid}/fd").iterdir() if path.exists()]
        assert not [path for path in held if "/jobs/" in path], held
        assert len(held) <= AT_REST_DESCRIPTORS, " ".join(held)
        self.tally["most descriptors in a server"] = max(self.tally["most descriptors in a server"], len(held))

    def through(self, server):
        async def call(tool, **arguments):
            try:
                result = await server.client.call_tool(tool, arguments)
            except MCPError:
                if server.process.pid in self.ledger.killed_pids:
                    raise Killed from None
                raise
            return result.content[0].text if result.is_error else result.structured_content

        return call

    async def command_line(self, tool, **arguments):
        words = cli_words(tool, arguments)
        options = {"env": self.sandbox.env, "cwd": self.sandbox.project, "stdin": subprocess.DEVNULL}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            async with await anyio.open_process([JOBKEEP, *words], stdout=out, stderr=err, **options) as command:
                self.command = psutil.Process(command.pid)
                await command.wait()
            stdout, stderr = (os.pread(file.fileno(), 1 << 20, 0).decode() for file in (out, err))
        if command.pid in self.ledger.killed_pids:
            raise Killed
        self.tally["commands answered"] += 1
        return json.loads(stdout) if stdout and not (stderr and tool == "clear_jobs") else stderr

    # Users

    async def use(self, call, dice):
        actions = {self.launch: 60, self.share: 4, self.wait: 12, self.kill: 7, self.restart: 6}
        actions |= {self.clear: 8, self.list: 2}
        with suppress(Killed):
            while self.busy:
                action = dice.choices([*actions], [*actions.values()])[0] if self.recent else self.launch
                await action(call, dice)
                self.tally["calls answered"] += 1

    def heard(self, reply, plan=None):
        """Checks a reply about one job, and gives it unless it is a rightful refusal."""
        if isinstance(reply, str):
            gone = GONE.search(reply)
            assert gone and self.ledger.may_be_gone(gone[1] or gone[2]), reply
            return None
        if plan and reply["job_id"] not in self.ledger.acknowledged:
            self.ledger.acknowledged[reply["job_id"]] = plan
            self.recent = [*self.recent[-11:], reply["job_id"]]
        assert self.ledger.plan_of(reply).command == reply["command"]
        self.ledger.check(reply)
        if not reply.get("omitted_bytes"):
            self.ledger.check_output(reply, reply.get("output", ""))
        return reply

    async def launch(self, call, dice):
        plan = self.ledger.plan(
            lines=dice.choice([1, 1, 3, 40, 40, 9000 if dice.random() < 0.1 else 2]),
            pause=dice.choice([0, 0, 0, 0.02, 0.3]),
            exit_code=dice.choice([0, 0, 1, 7, 255]),
            endless=dice.random() < 0.04,
            leaves_a_child=dice.random() < 0.02,
            launches=1,
        )
        options = {"mode": "start" if plan.pause > 0.1 or plan.endless else dice.choice(["run", "start"])}
        finite = [job_id for job_id in self.recent if not self.ledger.acknowledged[job_id].endless]
        if plan.endless and dice.random() < 0.5:
            plan.has_timeout, options["timeout_seconds"] = True, 0.2
        elif not plan.endless and dice.random() < 0.08:
            options |= {"queue": dice.choice("ab"), "mode": "start"}
        elif finite and dice.random() < 0.08:
            plan.has_after, options["after"] = True, [dice.choice(finite)]
        job = self.heard(await call("run_command", command=plan.command, **options), plan)
        if job and options["mode"] == "run":
            assert job["status"] not in LIVE, job
        if job and (plan.leaves_a_child or (plan.endless and not plan.has_timeout)):
            await self.kill(call, dice, job["job_id"])

    async def share(self, call, dice):
        plan = dice.choice(self.services)
        plan.launches += 1
        self.heard(await call("run_command", command=plan.command, name=plan.name, mode="start"), plan)

    async def wait(self, call, dice):
        job_id = dice.choice(self.recent)
        endless = self.ledger.acknowledged[job_id].endless
        job = self.heard(await call("wait_job", job_id=job_id, wait_seconds=0.05 if endless else 50))
        assert not job or endless or job["status"] not in LIVE, job

    async def kill(self, call, dice, job_id=None):
        job_id = job_id or dice.choice(self.recent)
        self.ledger.asked_to_end.add(job_id)
        if job := self.heard(await call("kill_job", job_id=job_id, grace_seconds=dice.choice([0, 0.2]))):
            assert job["status"] not in LIVE and "leftover_pids" not in job, job
            assert not self.sandbox.processes(job), job

    async def restart(self, call, dice):
        job_id = dice.choice(self.recent)
        plan = self.ledger.acknowledged[job_id]
        plan.launches += 1
        self.ledger.asked_to_end.add(job_id)
        self.heard(await call("restart_job", job_id=job_id), plan)

    async def clear(self, call, dice):
        if dice.random() < 0.1:
            status = dice.choice(["killed", "timed_out", "skipped", "lost"])
            self.ledger.statuses_cleared.add(status)
            assert "cleared" in (reply := await call("clear_jobs", status=status)) and isinstance(reply, dict), reply
            return
        job_id = dice.choice(self.recent)
        self.ledger.asked_to_clear.add(job_id)
        reply = await call("clear_jobs", job_id=job_id)
        if isinstance(reply, str) and "was not cleared" not in reply:
            self.heard(reply)

    async def list(self, call, dice):
        reply = await call("list_jobs", limit=10)
        assert isinstance(reply, dict), reply
        for job in reply["jobs"]:
            self.ledger.check(job)
        live = [job["name"] for job in reply["jobs"] if job["status"] in LIVE]
        assert all(live.count(plan.name) <= 1 for plan in self.services), json.dumps(reply)

    # Faults

    async def wreck(self):
        """Spreads the kills evenly over the jobs, with a stop between each two."""
        dice = self.dice("wrecker")
        async with anyio.create_task_group() as stops:
            for done in range(self.kills):
                due = (done + 0.5) * self.jobs / self.kills
                await eventually(lambda due=due: len(self.ledger.acknowledged) >= due, 120)
                for fatal in (False, True):
                    while not self.strike(dice, fatal, stops):
                        await anyio.sleep(0.01)
                    await anyio.sleep(dice.random() / 50)
        self.calm.set()

    def strike(self, dice, fatal, stops):
        role = dice.choice(["server", "launcher", "keeper", "keeper", "command", "command"])
        with suppress(psutil.Error, OSError, IndexError):
            victim = dice.choice(self.those_in(role, fatal))
            job_id = job_kept_by(victim)
            if fatal:
                self.ledger.killed_pids.add(victim.pid)
                self.ledger.bereaved.add(job_id)
                victim.kill()
            else:
                victim.suspend()
                stops.start_soon(resume_later, victim, dice.random() / 2)
            self.tally[f"{role}s {'killed' if fatal else 'stopped'}"] += 1
            return True
        return False

    def those_in(self, role, fatal):
        if role == "server":  # the first is never killed, so that what it leaks adds up
            found = [server for lane, server in self.servers.items() if lane or not fatal]
        elif role == "command":  # most of its life is Python's start, where nothing is at stake
            files = self.command.open_files() if self.command else []
            found = [self.command] * any(file.path.endswith("jobs.db") for file in files)
        else:
            ours = [each for each in self.sandbox.processes() if is_helper(each)]
            found = [each for each in ours if bool(job_kept_by(each)) == (role == "keeper")]
        return [each for each in found if each.pid not in self.ledger.killed_pids and is_alive(each.pid)]

    # Afterwards

    async def audit(self):
        ledger, sandbox = self.ledger, self.sandbox
        async with sandbox.serve() as server:
            rows = sandbox.sql("SELECT id, command FROM jobs ORDER BY seq")
            for job_id in ledger.acknowledged.keys() - dict(rows).keys():
                assert ledger.may_be_gone(job_id), job_id
            for job_id, command in rows:
                plan = ledger.plan_of({"job_id": job_id, "command": command})
                if plan.endless and not plan.has_timeout:
                    ledger.asked_to_end.add(job_id)
                    job = await server.call("kill_job", job_id=job_id)
                else:
                    job = await server.call("wait_job", job_id=job_id)
                assert job["status"] not in LIVE, job
                ledger.check(job)
                ledger.check_output(job, await server.whole_output(job_id, max_chars=40_000))
                if "leftover_pids" in job:
                    await server.call("kill_job", job_id=job_id)
            ledger.check_runs()
            assert sandbox.sql("PRAGMA integrity_check") == [("ok",)]
            assert (await server.call("list_jobs"))["total"] == len(rows)
            assert not list(sandbox.state.glob("jobs/*/keeper-crash.txt"))
            assert (await server.call("clear_jobs"))["cleared"] == len(rows)

            async def only_the_spares_folder_is_left():
                await server.call("clear_jobs")
                return len(os.listdir(sandbox.state / "jobs")) <= 1

            await eventually(only_the_spares_folder_is_left)
        await eventually(lambda: not sandbox.processes())
        assert not os.listdir(sandbox.state / "jobs")
        self.tally["jobs acknowledged"], self.tally["jobs audited at the end"] = (
            len(ledger.acknowledged),
            len(rows),
        )
        self.tally.update(f"seen {status}" for status, *_ in ledger.endings.values())


def cli_words(tool, arguments):
    verb = arguments.pop("mode", None) or {"run_command": "run", "list_jobs": "ps"}.get(tool, tool.split("_")[0])
    flags = {"timeout_seconds": "timeout", "wait_seconds": "timeout", "grace_seconds": "grace"}
    last = ["--", arguments.pop("command")] if "command" in arguments else []
    first = [arguments.pop("job_id")] if "job_id" in arguments else []
    values = {name: value[0] if name == "after" else value for name, value in arguments.items()}
    return [verb, "--json", *first, *(f"--{flags.get(name, name)}={values[name]}" for name in values), *last]


def is_helper(process):
    """A launcher or keeper. A keeper's child looks like one until it has become the job."""
    with suppress(psutil.Error):
        return "jobkeep.jobs.keeper" in process.cmdline() and not job_kept_by(process.parent())
    return False


def job_kept_by(process):
    with suppress(psutil.Error, OSError, AttributeError):
        for file in process.open_files():
            if file.path.endswith("/progress") and file.mode == "w":
                return file.path.split("/")[-2]
    return None


async def resume_later(process, seconds):
    try:
        await anyio.sleep(seconds)
    finally:
        with suppress(psutil.Error):
            process.send_signal(signal.SIGCONT)


def overlook_broken_pipes():
    """asyncio reports a request written to a server just killed, and anyio would fail the test for it."""
    loop = asyncio.get_running_loop()
    report = loop.get_exception_handler()
    loop.set_exception_handler(
        lambda loop, context: isinstance(context.get("exception"), ConnectionError) or report(loop, context)
    )


@pytest.mark.timeout(0)
@pytest.mark.parametrize("path", ["linux", "portable"])
async def test_nothing_is_lost(sandbox, request, path):
    jobs, kills, seed = (request.config.getoption(f"--chaos-{name}") for name in ("jobs", "kills", "seed"))
    if path == "portable":  # each of its keepers is a fresh interpreter
        sandbox.env["JOBKEEP_PORTABLE"] = "1"
        jobs, kills = jobs // 10, kills // 4
    chaos, began = Chaos(sandbox, jobs, kills, seed), time.monotonic()
    overlook_broken_pipes()
    with anyio.fail_after(100 + jobs):
        await chaos.run()
        await chaos.audit()
    print(json.dumps(dict(sorted(chaos.tally.items())) | {"seconds": round(time.monotonic() - began)}, indent=1))
