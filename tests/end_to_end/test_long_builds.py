"""Several jobs, their order, their input and their memory."""

from support.sandbox import PYTHON
from support.waiting import eventually


async def test_waiting_on_several(shared):
    slow, quick = await shared.start("read x; echo slow"), await shared.start("sleep .1; echo oops; exit 1")
    ids = [slow["job_id"], quick["job_id"]]
    first = await shared.call("wait_job", job_ids=ids, return_when="any")
    assert [job["status"] for job in first["jobs"]] == ["running", "failed"]
    await shared.call("send_input", job_id=ids[0], text="\n", wait_seconds=0)
    both = await shared.call("wait_job", job_ids=ids)
    assert [job["output"] for job in both["jobs"]] == ["slow\n", "oops\n"]


async def test_many_noisy_jobs_fit_one_reply(shared):
    ids = [(await shared.start(f"seq 5000; exit {number == 17:d}"))["job_id"] for number in range(30)]
    jobs = (await shared.call("wait_job", job_ids=ids))["jobs"]
    assert [job["job_id"] for job in jobs] == ids
    assert jobs[17]["output"].endswith("5000\n")
    assert len((await shared.call("list_jobs", limit=30))["jobs"]) == 30


async def test_a_job_at_a_prompt_is_pointed_out(shared):
    job = await shared.run("read -p 'Overwrite? [y/N] ' x; echo got $x", tty=True, wait_seconds=1.5)
    assert "send_input" in job["hint"]
    assert (await shared.call("send_input", job_id=job["job_id"], text="y\n"))["output"] == "y\ngot y\n"


async def test_a_repl_is_driven_across_servers(sandbox):
    async with sandbox.serve() as server:
        await server.start(f"{PYTHON} -q", name="repl", tty=True, until="log:>>> $")
        await server.call("send_input", job_id="repl", text="x = 6\n", until="log:>>> $")
        await server.crash()
    async with sandbox.serve() as server:

        async def type_in(text, until):
            return await server.call("send_input", job_id="repl", text=text, until=until)

        assert (await type_in("x * 7\n", r"log:^\d+$"))["matched"] == "42"
        # Caught, or the REPL of Python 3.15 ends itself by SIGINT when it is left.
        nap = "try: import time; print('asleep'); time.sleep(300)\nexcept BaseException as error: print(repr(error))"
        await type_in(f"exec({nap!r})\n", "log:^asleep")
        assert "KeyboardInterrupt" in (await type_in("\x03", "log:^>>> $"))["output"]
        assert (await type_in("x\n", r"log:^>>> $"))["output"] == "x\n6\n>>> "
        assert (await server.call("send_input", job_id="repl", eof=True, until="exit"))["exit_code"] == 0


async def test_a_job_that_does_not_read_never_blocks_its_keeper(shared):
    for tty in (False, True):
        job = await shared.start("sleep 300", tty=tty)
        await shared.call("send_input", job_id=job["job_id"], text="line\n" * 100_000, wait_seconds=0)
        assert (await shared.call("kill_job", job_id=job["job_id"]))["status"] == "killed"


async def test_large_input_arrives_whole(shared):
    job = await shared.start("sleep .1; wc -c")
    fed = await shared.call("send_input", job_id=job["job_id"], text="é" * 400_000, eof=True, until="exit")
    assert fed["output"].strip() == "800000"


async def test_input_is_refused_where_it_cannot_go(shared):
    job = await shared.run("sleep 300", wait_seconds=0)
    assert 'mode "start"' in await shared.refusal("send_input", job_id=job["job_id"], text="x")
    await shared.call("kill_job", job_id=job["job_id"])
    assert "killed" in await shared.refusal("send_input", job_id=job["job_id"], text="x")


async def test_after_holds_with_no_server(sandbox):
    async with sandbox.serve() as server:
        done = await server.run("true")
        gate = await server.start("until [ -e go ]; do sleep .02; done")
        bad = await server.start("exit 1", after=[gate["job_id"], done["job_id"]])
        good = await server.start("echo ran", after=[gate["job_id"]], timeout_seconds=0.5)
        skipped = await server.start("touch never", after=[good["job_id"], bad["job_id"]])
        assert (await server.call("wait_job", job_id=good["job_id"], wait_seconds=0.6))["status"] == "queued"
        assert "waits on it" in await server.refusal("clear_jobs", job_id=done["job_id"])
        assert (await server.call("clear_jobs"))["cleared"] == 0
        await server.crash()
    sandbox.write("go", "")
    await eventually(lambda: not sandbox.processes())
    async with sandbox.serve() as server:
        ids = [job["job_id"] for job in (good, bad, skipped)]
        jobs = (await server.call("wait_job", job_ids=ids))["jobs"]
    assert [job["status"] for job in jobs] == ["completed", "failed", "skipped"]
    assert bad["job_id"] in jobs[2]["reason"]
    assert not (sandbox.project / "never").exists()


async def test_a_queue_is_first_in_first_out_across_servers(sandbox):
    async with sandbox.serve() as one, sandbox.serve() as two:
        await one.start("until [ -e go ]; do sleep .02; done; exit 1", queue="q")
        jobs = [
            await server.start(f"echo {number} >> order; sleep .02; echo {number} >> order", queue="q")
            for number, server in enumerate([two, one] * 3)
        ]
        assert {job["status"] for job in jobs} == {"queued"}
        assert (await two.call("kill_job", job_id=jobs[2]["job_id"]))["status"] == "killed"
        sandbox.keeper(jobs[4]).kill()
    sandbox.write("go", "")
    await eventually(lambda: not sandbox.processes())
    assert (sandbox.project / "order").read_text().split() == list("00113355")


async def test_a_queue_has_slots(server, sandbox):
    sandbox.write("jobkeep.toml", "[queues]\npair = 2")
    ids = [(await server.start("echo on; read x", queue="pair"))["job_id"] for _ in range(4)]

    async def statuses():
        return [job["status"] for job in (await server.call("wait_job", job_ids=ids, wait_seconds=0.1))["jobs"]]

    assert await statuses() == ["running", "running", "queued", "queued"]
    await server.call("kill_job", job_id=ids[1])
    await server.call("wait_job", job_id=ids[2], until="log:on")
    assert await statuses() == ["running", "killed", "running", "queued"]


async def test_a_worker_that_eats_the_memory_is_ended(shared, shared_sandbox):
    worker = f"""{PYTHON} -c "import time; x = b'x' * 200_000_000; time.sleep(300)" """
    job = await shared.run(f"{worker} & wait", max_memory_mb=50)
    assert job["status"] == "killed"
    assert "max_memory_mb 50" in job["reason"]
    assert job["peak_memory_mb"] > 50
    assert not shared_sandbox.processes(job)


async def test_a_terminals_echo_of_the_input_is_not_a_match(shared):
    shell = await shared.start("bash --norc", tty=True, until="log:[$#] $")
    for text in ("sleep 0.2; echo DONE\n", "echo DONE\n"):
        reply = await shared.call("send_input", job_id=shell["job_id"], text=text, until="log:DONE")
        assert reply["matched"] == "DONE"
        await shared.call("wait_job", job_id=shell["job_id"], until="log:[$#] $")
    cat = await shared.start("cat", tty=True)
    reply = await shared.call("send_input", job_id=cat["job_id"], text="ping\n", until="log:ping")
    assert reply["output"] == "ping\nping\n"


async def test_a_queued_job_says_what_it_waits_for_and_still_does_after_a_restart(shared):
    first = await shared.start("sleep 300")
    second = await shared.start("echo deployed", after=[first["job_id"]])
    again = await shared.call("restart_job", job_id=second["job_id"])
    listed = next(job for job in (await shared.call("list_jobs"))["jobs"] if job["job_id"] == again["job_id"])
    for reply in (again, listed, await shared.call("get_output", job_id=again["job_id"])):
        assert (reply["status"], reply["after"]) == ("queued", [first["job_id"]])


async def test_jobs_that_lose_a_race_to_until_are_not_sent_to_wait_for_their_end(shared):
    ids = [(await shared.start(command))["job_id"] for command in ("sleep 300", "echo up; sleep 300")]
    slow, quick = (await shared.call("wait_job", job_ids=ids, until="log:up", return_when="any"))["jobs"]
    assert (slow["ready"], quick["ready"]) == (False, True)
    assert "same until" in slow["hint"]
