"""Real `jobkeep --http` and `jobkeep ui` processes on a sandbox, and clients for them."""

import re
import subprocess
from contextlib import asynccontextmanager
from urllib.parse import unquote

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from .sandbox import JOBKEEP, Server

HTTP = ("--http", "--port=0")
UI = ("ui", "--no-open", "--port=0")


class WebServer:
    def __init__(self, process, printed):
        self.process, self.printed = process, printed
        self.link, self.url, port, token = re.search(r"Dashboard: ((\S+:(\d+))/#token=(\S+))", printed).groups()
        self.port, self.token = int(port), unquote(token)
        self.authorization = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.AsyncClient(base_url=self.url, trust_env=False, timeout=30, verify=False)

    async def api(self, method, path, status=200, **query):
        response = await self.http.request(method, f"/api/{path}", params=query, headers=self.authorization)
        assert response.status_code == status, response.text
        return response.json()

    @asynccontextmanager
    async def connect(self, era="auto", **options):
        async with (
            httpx2.AsyncClient(headers=self.authorization, trust_env=False, timeout=60, verify=False) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http), mode=era, **options) as client,
        ):
            yield Server(client, self.process)

    async def stop(self):
        """Gives what it wrote to stderr."""
        self.process.terminate()
        return (await anyio.to_thread.run_sync(self.process.communicate))[1]


@asynccontextmanager
async def web_server(sandbox, *words, env=None):
    """In a session of its own, so that a test can signal its group as a terminal would."""
    with subprocess.Popen(
        [JOBKEEP, *(words or HTTP)],
        env=sandbox.env | (env or {}),
        cwd=sandbox.project,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            server = WebServer(process, await anyio.to_thread.run_sync(_introduction, process))
            async with server.http:
                yield server
        finally:
            process.kill()


def _introduction(process):
    printed = ""
    for line in process.stdout:
        printed += line
        if line.startswith("Dashboard:"):
            return printed
    raise AssertionError(f"it did not start: {process.stderr.read()}")
