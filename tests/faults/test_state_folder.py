"""A state folder that is read-only, deleted, another's, shared with other files, or has a corrupt table."""

import os
import shutil

import pytest

from support.waiting import eventually, is_alive


def spare_folders(sandbox):
    named = {job_id for (job_id,) in sandbox.sql("SELECT id FROM jobs")}
    return [log.parent for log in sandbox.state.glob("jobs/*/stderr.log") if log.parent.name not in named]


async def test_a_read_only_folder_refuses_new_jobs_and_keeps_the_old(sandbox, unprivileged):
    async with sandbox.serve(command=unprivileged) as server:
        job = await server.start("until [ -e go ]; do sleep .02; done; echo done")
    await eventually(lambda: not spare_folders(sandbox))
    for folder in (sandbox.state / "jobs", sandbox.state):
        folder.chmod(0o500)
    async with sandbox.serve(command=unprivileged) as server:
        refusal = await server.refusal("run_command", command="true")
        assert str(sandbox.state) in refusal and "writable" in refusal
        sandbox.write("go", "")
        sandbox.state.chmod(0o700)
        assert "Permission denied" in await server.refusal("run_command", command="true")
        assert (await server.call("wait_job", job_id=job["job_id"]))["output"] == "done\n"
        (sandbox.state / "jobs").chmod(0o700)
        assert (await server.run("true"))["status"] == "completed"


async def test_another_users_folder_is_refused_untouched(sandbox):
    folder = "/usr/share"
    if os.geteuid() == 0:
        folder = sandbox.state
        folder.mkdir()
        os.chown(folder, 65534, 65534)
    before = os.stat(folder)
    async with sandbox.serve("--state-dir", str(folder)) as server:
        assert "belongs to another user" in await server.refusal("run_command", command="true")
    assert os.stat(folder).st_ctime_ns == before.st_ctime_ns


async def test_a_folder_with_other_files_keeps_them_and_its_mode(sandbox):
    theirs = sandbox.write("jobs/import/nightly.py", "pass")
    os.utime(theirs.parent, (0, 0))
    sandbox.project.chmod(0o777)
    async with sandbox.serve("--state-dir", str(sandbox.project)) as server:
        assert "Anyone can write" in await server.refusal("run_command", command="true")
        sandbox.project.chmod(0o755)
        job = await server.run("true")
        for name in ("jobs.db", "jobs.db-wal", f"jobs/{job['job_id']}"):
            assert not (sandbox.project / name).stat().st_mode & 0o077
        assert (await server.call("clear_jobs"))["cleared"] == 1
    assert theirs.exists()
    assert sandbox.project.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("part", ["", "jobs"])
async def test_after_a_deletion_jobs_can_be_ended_and_new_ones_run(sandbox, part):
    async with sandbox.serve() as server, sandbox.serve() as other:
        running = await server.start("sleep 300", queue="q")
        leftover = await other.run("sleep 300 & echo hi")
        queued = await server.start("touch ran", queue="q")
        keeper = sandbox.keeper(queued)
        await eventually(lambda: len(spare_folders(sandbox)) == 2)
        shutil.rmtree(sandbox.state / part)
        for each in (server, other):
            assert (await each.run("echo new"))["output"] == "new\n"
        lost = await other.call("wait_job", job_id=running["job_id"])
        assert (lost["status"], lost["reason"]) == ("lost", "its folder was deleted")
        for job in (running, leftover):
            await other.call("kill_job", job_id=job["job_id"])
            assert not sandbox.processes(job)
        await eventually(lambda: not is_alive(keeper.pid))
        assert not (sandbox.project / "ran").exists()


@pytest.mark.parametrize("damage", ["header", "pages", "cut short"])
async def test_a_corrupt_table_is_never_overwritten(sandbox, damage):
    async with sandbox.serve() as server:
        job = await server.run("echo kept")
    table = sandbox.state / "jobs.db"
    sandbox.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    whole = table.read_bytes()
    damaged = {
        "header": b"?" * 100 + whole[100:],
        "pages": whole[:4096] + b"?" * (len(whole) - 4096),
        "cut short": whole[:6000],
    }[damage]
    table.write_bytes(damaged)
    async with sandbox.serve() as server:
        for tool, arguments in (
            ("run_command", {"command": "touch ran"}),
            ("list_jobs", {}),
            ("clear_jobs", {}),
        ):
            refusal = await server.refusal(tool, **arguments)
            assert "corrupt" in refusal and str(table) in refusal
        for path in sandbox.state.glob("jobs.db*"):
            path.rename(sandbox.home / path.name)
        assert (await server.run("echo new"))["output"] == "new\n"
        await server.call("clear_jobs")
    assert (sandbox.home / "jobs.db").read_bytes() == damaged
    assert (sandbox.state / "jobs" / job["job_id"] / "stdout.log").read_text() == "kept\n"
    assert not (sandbox.project / "ran").exists()


async def test_servers_follow_a_table_that_was_moved_aside_alone(sandbox):
    async with sandbox.serve() as server:
        running = await server.start("sleep 300")
        (sandbox.state / "jobs.db").rename(sandbox.home / "jobs.db")
        async with sandbox.serve() as other:
            for each in (other, server, other):
                assert (await each.run("true"))["status"] == "completed"
            assert (await other.call("kill_job", job_id=running["job_id"]))["status"] == "killed"
            assert (await server.call("list_jobs"))["total"] == 4
    assert sandbox.sql("PRAGMA integrity_check") == [("ok",)]
