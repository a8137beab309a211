"""A scratch project, home and state folder, and real jobkeep servers on them, driven by the SDK's client."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from .toolchain import NODE_BIN
from .waiting import eventually, is_alive

JOBKEEP = str(Path(sys.executable).with_name("jobkeep"))
PYTHON = sys.executable
MARK = "JOBKEEP_TEST_SANDBOX"


class Server:
    def __init__(self, client, process):
        self.client = client
        self.process = process

    async def call(self, tool, /, **arguments):
        """The structured reply, after checking what must hold for every reply."""
        result = await self.client.call_tool(tool, arguments)
        self.text = result.content[0].text
        assert not result.is_error, self.text
        reply = result.structured_content
        limit = int(arguments.get("max_chars") or 6000)
        assert len(self.text) <= limit
        assert len(json.dumps(reply, ensure_ascii=False)) <= limit
        if "job_id" in reply:
            assert self.text.startswith(reply["status"])
            assert reply["job_id"] in self.text
            assert reply.get("output", "").removesuffix("\n") in self.text
        return reply

    async def refusal(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def run(self, command, **arguments):
        return await self.call("run_command", command=command, **arguments)

    async def start(self, command, **arguments):
        return await self.run(command, mode="start", **arguments)

    async def whole_output(self, job_id, **arguments):
        page = await self.call("get_output", job_id=job_id, tail=0, **arguments)
        text = page.get("output", "")
        while page.get("more"):
            page = await self.call("get_output", job_id=job_id, cursor=page["cursor"], **arguments)
            text += page.get("output", "")
        return text

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def crash(self):
        self.process.kill()
        await eventually(lambda: not is_alive(self.process.pid))


class Sandbox:
    def __init__(self, folder):
        self.project, self.home, self.state = (folder / name for name in ("project", "home", "state"))
        self.project.mkdir()
        self.home.mkdir()
        (self.project / ".git").mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{NODE_BIN}:{os.environ['PATH']}",
            "JOBKEEP_STATE_DIR": str(self.state),
            "NEXT_TELEMETRY_DISABLED": "1",
            "npm_config_update_notifier": "false",
            MARK: uuid.uuid4().hex,
        }

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def scripts(self, **scripts):
        self.write("package.json", {"name": "sample", "private": True, "scripts": scripts})

    @asynccontextmanager
    async def serve(self, *flags, era="auto", env=None, cwd=None, command=(JOBKEEP,), **client_options):
        own = {"JOBKEEP_TEST_SERVER": uuid.uuid4().hex}
        parameters = StdioServerParameters(
            command=command[0],
            args=[*command[1:], *flags],
            env=self.env | own | (env or {}),
            cwd=cwd or self.project,
        )
        async with Client(parameters, mode=era, **client_options) as client:
            process = next(child for child in psutil.Process().children() if own.items() <= _environ(child).items())
            yield Server(client, process)

    def cli(self, *words, **options):
        options = {"env": self.env, "cwd": self.project, "timeout": 60} | options
        return subprocess.run([JOBKEEP, *words], capture_output=True, text=True, **options)

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.state / "jobs.db", timeout=20)) as database, database:
            return database.execute(statement, parameters).fetchall()

    def keeper(self, job):
        return psutil.Process(self.sql("SELECT keeper_pid FROM jobs WHERE id = ?", job["job_id"])[0][0])

    def processes(self, job=None):
        """Those that this sandbox spawned, or those of one of its jobs: each has our mark in its environment."""
        wanted = {MARK: self.env[MARK]} | ({"JOBKEEP_JOB_ID": job["job_id"]} if job else {})
        everyone = map(_process, psutil.pids())
        return [each for each in everyone if each and wanted.items() <= _environ(each).items() and is_alive(each.pid)]

    def close(self):
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.send_signal(signal.SIGKILL)


def _process(pid):
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _environ(process):
    with suppress(psutil.Error):
        return process.environ()
    return {}
