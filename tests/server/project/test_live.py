import shutil
import subprocess
import sys
import threading

import anyio
import pytest

from jobkeep.jobs.errors import Refused
from jobkeep.server.project import LiveProject


def names(project):
    return [script.name for script in project.scripts]


def test_every_edit_shows_at_once_even_within_one_tick_of_the_clock(folder):
    live = LiveProject(folder.scripts("s").options())
    for n in range(100, 300):
        folder.scripts(f"s{n}")
        assert names(live.current()) == [f"s{n}"]


def test_the_same_object_while_nothing_that_matters_changes(folder):
    live = LiveProject(folder.scripts("a").options())
    project = live.current()
    folder.write({"notes.txt": "x", "package.json": {"version": "2", "scripts": {"a": "echo 0"}}})
    assert live.current() is project
    folder.scripts("b")
    assert live.current(scripts=False) is project
    folder.write({"jobkeep.toml": "include = []"})
    assert live.current(scripts=False).restricted


def test_new_sources_and_lock_files_show(folder):
    live = LiveProject(folder.options())
    assert not live.current().found
    folder.write({"Makefile": "a:\n-include more.mk\n", "yarn.lock": ""})
    assert (live.current().found, live.current().package_manager) == (True, "yarn")
    folder.write({"more.mk": "b:\n"})
    assert names(live.current()) == ["a", "b"]


@pytest.mark.parametrize("config", [None, "jobkeep.toml"])
@pytest.mark.parametrize("content", ["include = [", "inclde = []", "", " \n", None])
def test_bad_or_missing_settings_lift_nothing(folder, content, config):
    folder.scripts("a", "secret").write({"jobkeep.toml": "include = ['a', 'b*']"})
    live = LiveProject(folder.options(config=config))
    if content is None:
        (folder.path / "jobkeep.toml").unlink()
    else:
        folder.write({"jobkeep.toml": content})
    assert (live.current().restricted, names(live.current())) == (True, ["a"])
    folder.scripts("a", "b", "secret")
    assert (live.current().restricted, names(live.current())) == (True, ["a", "b"])
    assert "last good settings stay" in live.current().problems[0]
    folder.write({"jobkeep.toml": "shell = true"})
    assert (live.current().restricted, live.current().problems) == (False, [])
    assert live.current().allows("secret")


def test_a_broken_package_json_keeps_its_scripts(folder):
    live = LiveProject(folder.scripts("test").write({"Makefile": "test:\n"}).options())
    folder.write({"package.json": "{"})
    assert live.current().find("test").source == "package.json"
    assert "line 1" in live.current().problems[0]


def test_another_folders_project(folder):
    folder.scripts("a").write({"tree/Makefile": "b:\n", "src/x": ""})
    live = LiveProject(folder.options())
    assert live.at("src") is live.current()
    assert live.at("tree") is live.at(str(folder.path / "tree"))
    folder.write({"tree/Makefile": "c:\n"})
    assert names(live.at("tree")) == ["c"]
    with pytest.raises(Refused, match="'gone' is not a folder"):
        live.at("gone")


def test_watch_announces_each_change(folder):
    folder.write({"package.json": {"workspaces": ["apps/*"]}, "../real.mk": "a:\n"})
    (folder.path / "Makefile").symlink_to(folder.path.parent / "real.mk")
    live = LiveProject(folder.options())
    send, receive = anyio.create_memory_object_stream(100)

    async def announced(*expected):
        # Shorter than the time after which the watch looks without being told.
        with anyio.fail_after(3):
            while await receive.receive() != list(expected):
                pass

    async def main():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(live.watch, lambda: send.send(names(live.current())))
            folder.write({"../real.mk": "b:\n"})
            await announced("b")
            (folder.path / "apps").mkdir()
            await anyio.sleep(1)  # the folder changes no script, yet must be watched from now on
            folder.write({"apps/web/package.json": {"scripts": {"dev": "x"}}})
            await announced("b", "web/dev")
            folder.write({"apps/web/new": {"scripts": {"go": "x"}}})
            (folder.path / "apps/web/new").rename(folder.path / "apps/web/package.json")
            await announced("b", "web/go")
            await anyio.sleep(0.5)  # past the first look, so that only an event can tell
            folder.write({"../real.mk": "c:\n"})
            live.current()
            await announced("c", "web/go")
            shutil.rmtree(folder.path / "apps")
            await announced("c")
            folder.write({"jobkeep.toml": "include = []"})
            await announced()
            tasks.cancel_scope.cancel()

    with send, receive:
        anyio.run(main)
    for thread in threading.enumerate():
        if thread.name == "jobkeep-watch":
            thread.join(5)
            assert not thread.is_alive()


def test_a_watch_that_is_never_cancelled_lets_the_process_exit(folder):
    program = (
        "import asyncio, sys; from jobkeep.server.project import *;"
        "loop = asyncio.new_event_loop();"
        "task = loop.create_task(LiveProject(ProjectOptions(cwd=sys.argv[1])).watch(print));"
        "loop.run_until_complete(asyncio.sleep(0.2))"
    )
    assert subprocess.run([sys.executable, "-c", program, folder.path], timeout=20).returncode == 0
