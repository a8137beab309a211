"""Plays an agent whose host crashes: starts a dev server and a build, kills jobkeep, and picks both up again."""

import os
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

import anyio
import psutil
from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    print(f"\n→ {tool} {arguments or ''}")
    result = await client.call_tool(tool, arguments)
    print("  " + result.content[0].text.replace("\n", "\n  "))
    if result.is_error or result.structured_content.get("status") == "error":
        raise SystemExit(1)
    return result.structured_content


async def main(state_folder: str) -> None:
    flags = ["--cwd", str(Path(__file__).with_name("shop")), "--state-dir", state_folder]
    server = StdioServerParameters(command=sys.executable, args=["-m", "jobkeep.server", *flags], env=dict(os.environ))

    async with Client(server) as client:
        # The timeout ends it even if this demo is interrupted.
        await call(client, "dev", timeout_seconds=120)
        await call(client, "build", mode="start")
        [process] = psutil.Process().children()
        process.kill()
        print(f"\n*** The jobkeep server (PID {process.pid}) was killed with SIGKILL. Starting another. ***")

    async with Client(server) as client:
        jobs = (await call(client, "list_jobs"))["jobs"]
        url = next(job["urls"][0] for job in jobs if job["name"] == "dev")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            print(f"\nGET {url}\n  {page.read().decode()}", end="")
        await call(client, "build", mode="wait")
        await call(client, "test")
        await call(client, "kill_job", job_id="dev")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main, folder)
