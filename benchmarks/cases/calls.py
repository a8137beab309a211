"""What one short job costs."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal

from .. import peer as desktop_commander
from ..bench import JOBKEEP, Bench
from ..client import Client
from ..tables import FURTHER, Row, at_most, compared, over, targeted
from ..timing import Trial, expect, medians

_PAUSE_SECONDS = 0.05


def echo_hi(server: Client) -> float:
    return server.call("run_command", command="echo hi").having(exit_code=0, output="hi\n").seconds


def echo(bench: Bench) -> Iterator[Row]:
    """run_command "echo hi", back to back and with pauses."""
    site = bench.site()
    server, peer = site.jobkeep(), site.peer()
    trials = (
        lambda: echo_hi(server),
        lambda: site.run("bash", "-c", "echo hi", prints="hi\n"),
        peer and (lambda: peer.run("echo hi", "hi\n").seconds),
    )
    ours, floor, theirs = medians(bench.size(20, 3), *trials, burst=20, pause=_PAUSE_SECONDS)
    yield targeted(
        compared('`run_command "echo hi"`', ours, floor, theirs),
        "no slower than Desktop Commander (1.4 times at worst)",
        at_most(over(ours, theirs), 1, 1.4),
    )
    yield targeted(
        compared('`run_command "echo hi"`, against bash under `subprocess.run`', ours, floor),
        "at most 6 times a bare `subprocess.run` of it",
        at_most(ours / floor, 6),
        FURTHER,
    )
    in_bash = peer and (lambda: peer.run("echo hi", "hi\n", shell="/bin/bash").seconds)
    *paused, theirs = medians(bench.size(40, 5), *trials, in_bash, pause=_PAUSE_SECONDS)
    yield compared("`echo hi`, 50 ms between calls", *paused)
    if peer:
        yield compared("the same, with the peer's shell bash, as jobkeep's is", *paused[:2], theirs)


def script(bench: Bench) -> Iterator[Row]:
    """A script's tool against npm run."""
    site = bench.site(hello="echo $((6 * 7))")
    server, peer = site.jobkeep(), site.peer()
    ours, floor, theirs = medians(
        bench.size(30, 3),
        lambda: server.call("hello").having("\n42", exit_code=0).seconds,
        lambda: site.run("npm", "run", "hello", prints="\n42"),
        peer and (lambda: peer.run("npm run hello", "\n42").seconds),
        pause=0.02,
    )
    row = compared("a script tool", ours, floor, theirs)
    yield targeted(row, "1.05 times `npm run` itself", at_most(ours / floor, 1.05))


def sdk(bench: Bench) -> Iterator[Row]:
    """echo hi through the Python SDK's client, whose own time is included."""
    import mcp

    site = bench.site()
    with start_blocking_portal() as portal, ExitStack() as clients:

        def trial(command: list[str], env: dict[str, str], era: str, tool: str, **more: object) -> Trial:
            server = mcp.StdioServerParameters(
                command=command[0], args=command[1:], env=env | {"SHELL": ""}, cwd=site.project
            )
            client = clients.enter_context(portal.wrap_async_context_manager(mcp.Client(server, mode=era)))
            portal.call(client.list_tools)

            async def once() -> float:
                began = time.monotonic()
                result = await client.call_tool(tool, {"command": "echo hi", **more})
                seconds = time.monotonic() - began
                if "output:\nhi" not in result.content[0].text:
                    # The peer replies at the exit, which now and then overtakes the output.
                    expect(tool == "start_process" and not result.is_error, result)
                    return await once()
                return seconds

            return lambda: portal.call(once)

        current, handshake = (trial([JOBKEEP], site.env, era, "run_command") for era in ("auto", "legacy"))
        peer = None
        if bench.has_peer:
            env = desktop_commander.environment(site.env)
            peer = trial(desktop_commander.COMMAND, env, "legacy", "start_process", timeout_ms=5000)
            time.sleep(bench.size(4, 1))  # it loads more after it starts
        for pace, rounds, burst in (("back to back", 10, 20), ("50 ms between calls", 30, 1)):
            new, old, theirs = medians(
                bench.size(rounds, 3), current, handshake, peer, burst=burst, pause=_PAUSE_SECONDS
            )
            yield compared(f"`echo hi` through the SDK's client, {pace}", old, None, theirs)
            yield compared("the same, in the protocol without a handshake", new)
