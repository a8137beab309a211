"""A full disk stops no job and loses no outcome, and jobkeep can still be used to make room."""

from support.waiting import eventually

WAIT_FOR = "until [ -e {} ]; do sleep .02; done".format


async def test_output_has_a_gap_and_the_job_its_outcome(sandbox, disk):
    steps = ["echo before", WAIT_FOR("full"), "seq 100000", "touch printed", WAIT_FOR("room"), "echo after"]
    async with sandbox.serve(command=disk.command) as server:
        job = await server.start("; ".join([*steps, "exit 3"]), until="log:before")
        disk.fill()
        sandbox.write("full", "")
        await eventually((sandbox.project / "printed").exists)
        during = await server.call("get_output", job_id=job["job_id"])
        assert (during["status"], during["dropped_because"]) == ("running", "No space left on device")
        disk.make_room()
        sandbox.write("room", "")
        job = await server.call("wait_job", job_id=job["job_id"])
        output = await server.whole_output(job["job_id"])
    assert (job["status"], job["exit_code"]) == ("failed", 3)
    assert job["dropped_bytes"] > 500_000
    assert output.startswith("before\n1\n2\n") and output.endswith("\nafter\n") and "dropped" in output


async def test_an_exit_is_recorded_and_read_with_no_room_and_no_server(sandbox, disk):
    async with sandbox.serve(command=disk.command) as server:
        job = await server.start(f"echo begun; {WAIT_FOR('full')}; exit 7", until="log:begun")
    disk.fill()
    sandbox.write("full", "")
    await eventually(lambda: not sandbox.processes())
    disk.fill()
    async with sandbox.serve(command=disk.command) as server:
        job = await server.call("wait_job", job_id=job["job_id"])
    assert (job["status"], job["exit_code"], job["output"]) == ("failed", 7, "begun\n")


async def test_a_job_that_cannot_be_recorded_is_not_run(sandbox, disk):
    async with sandbox.serve(command=disk.command) as server:
        earlier = await server.run("echo earlier")
        running = await server.start("sleep 300")
        await eventually(lambda: len(list(disk.path.glob("state/jobs/*/stderr.log"))) == 3)  # and the spare
        disk.fill()
        assert "job table" in await server.refusal("run_command", command="touch ran")
        for _ in range(2):
            disk.fill()
            assert "Free some disk space" in await server.refusal("run_command", command="touch ran")
        disk.fill()
        assert (await server.call("kill_job", job_id=running["job_id"]))["status"] == "killed"
        assert [job["status"] for job in (await server.call("list_jobs"))["jobs"]] == ["killed", "completed"]
        disk.make_room()
        assert (await server.run("echo again"))["output"] == "again\n"
        assert await server.whole_output(earlier["job_id"]) == "earlier\n"
        assert (await server.call("list_jobs"))["total"] == 3
    assert not (sandbox.project / "ran").exists()


async def test_a_new_server_clears_and_kills_while_a_job_floods_the_disk(sandbox, disk):
    async with sandbox.serve(command=disk.command) as server:
        for _ in range(40):
            await server.run("true")
        flood = await server.start(f"{WAIT_FOR('go')}; head -c 9000000 /dev/zero; touch full; yes")
    sandbox.write("go", "")
    await eventually((sandbox.project / "full").exists)
    async with sandbox.serve(command=disk.command) as server:
        assert (await server.call("clear_jobs"))["cleared"] == 40
        assert (await server.call("kill_job", job_id=flood["job_id"]))["status"] == "killed"
        disk.fill()
        assert (await server.call("clear_jobs"))["freed_bytes"] > 5_000_000
        assert (await server.run("echo room"))["output"] == "room\n"
    assert (disk.path / "state/reserve").stat().st_size == 1 << 20


async def test_a_read_only_disk_is_named(sandbox, disk):
    disk.make_read_only()
    async with sandbox.serve(command=disk.command) as server:
        refusal = await server.refusal("run_command", command="true")
    assert "Read-only file system" in refusal and "--state-dir" in refusal
