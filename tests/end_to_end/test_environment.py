"""The environment that jobs get."""

import sys

import pytest


async def variables(server, **arguments):
    job = await server.run("env | grep -v ^LS_COLORS", **arguments)
    return dict(line.split("=", 1) for line in job["output"].splitlines())


async def test_quiet_defaults_apply_only_where_unset(sandbox):
    (sandbox.home / ".bashrc").write_text("echo from-bashrc")
    given = {"PAGER": "less", "ELECTRON_RUN_AS_NODE": "1", "SSH_CLIENT": "x", "JOBKEEP_TOKEN": "t"}
    async with sandbox.serve(env=given) as server:
        env = await variables(server)
    assert (env["PAGER"], env["GIT_PAGER"], env["NO_COLOR"], env["GIT_TERMINAL_PROMPT"]) == (
        "less",
        "cat",
        "1",
        "0",
    )
    assert not {"ELECTRON_RUN_AS_NODE", "JOBKEEP_TOKEN"} & env.keys()


@pytest.mark.parametrize(
    ("given", "stays"),
    [
        ({}, False),
        ({"VIRTUAL_ENV": sys.prefix, "UV_RUN_RECURSION_DEPTH": "1"}, False),
        ({"VIRTUAL_ENV": sys.prefix, "VIRTUAL_ENV_PROMPT": "mine"}, True),
    ],
    ids=["uvx", "uv run", "activated"],
)
async def test_our_own_python_is_left_out_and_the_projects_is_active(sandbox, given, stays):
    sandbox.write(".venv/pyvenv.cfg", "")
    sandbox.write("inner/file", "")
    async with sandbox.serve(env={"PATH": f"{sys.prefix}/bin:/opt/x:/usr/bin:/bin"} | given) as server:
        env = await variables(server, cwd="inner")
    active = sys.prefix if stays else f"{sandbox.project}/.venv"
    assert (env["VIRTUAL_ENV"], env["PATH"]) == (active, f"{active}/bin:/opt/x:/usr/bin:/bin")


@pytest.mark.parametrize("file", [".bashrc", ".profile"])
async def test_a_desktop_hosts_path_is_replaced_by_the_shells(sandbox, file):
    tool = sandbox.write("tools/mytool", "#!/bin/sh\necho found")
    tool.chmod(0o755)
    (sandbox.home / file).write_text(f"echo Welcome!\nexport PATH={tool.parent}:$PATH\n")
    async with sandbox.serve(env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "SHELL": "/bin/bash"}) as server:
        assert (await server.run("mytool"))["output"] == "found\n"
