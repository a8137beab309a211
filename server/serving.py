"""Starts the MCP server."""

import gc
import logging
import signal

import anyio

from ..jobs.database import state_folder
from .project import LiveProject
from .service import Service


def serve(projects: LiveProject, state_dir: str | None, *, dev_tools: bool, verbose: bool) -> None:
    logging.basicConfig(format="jobkeep: %(message)s")
    log = logging.getLogger("jobkeep")
    log.setLevel(logging.DEBUG if verbose else logging.WARNING)
    project, state = projects.current(), state_folder(state_dir)
    log.debug(
        "project %s: %d scripts, run with %s", project.root, len(project.scripts), project.package_manager
    )
    log.debug("state folder %s", state)
    for problem in project.problems:
        log.warning("%s", problem)
    # Nothing depends on a graceful exit, and some hosts stop a server with SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    # What the SDK's import builds lasts for ever; collections would only walk through it again and again.
    gc.disable()
    from . import stdio
    from .mcp_server import JobServer

    gc.freeze()
    gc.enable()

    async def run() -> None:
        async with Service.open(projects, state, serving=True) as service:
            await stdio.serve(JobServer(service, all_development_tools=dev_tools))

    anyio.run(run)
