"""What a released jobkeep stored opens whole in this one. The fixtures are never made again."""

import subprocess
from pathlib import Path

OUTCOMES = {
    "greet": ("completed", 0, "hello a b\n"),
    "streams": ("failed", 3, "out\nerr\nagain\n"),
    "late": ("timed_out", None, "slow\n"),
    "stopped": ("killed", None, "up\n"),
    "passed-over": ("skipped", None, ""),
    "unstartable": ("error", None, ""),
    # The table has these three as live. One left a record, and the machine then restarted.
    "unseen": ("failed", 5, "unseen\n"),
    "running": ("lost", None, "restartable\n"),
    "queued": ("lost", None, ""),
}


async def test_a_state_folder_of_format_1_opens_whole(sandbox):
    archive = Path(__file__).parent / "fixtures" / "state-format-1.tar.gz"
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive], cwd=sandbox.state.parent, check=True)
    sandbox.sql("UPDATE jobs SET spec = json_set(spec, '$.cwd', ?)", str(sandbox.project))
    async with sandbox.serve() as server:
        listed = await server.call("list_jobs", all_projects=True)
        ids = {job["name"]: job["job_id"] for job in listed["jobs"]}
        assert listed["total"] == len(ids) == len(OUTCOMES) + 2
        for name, outcome in OUTCOMES.items():
            job = await server.call("wait_job", job_id=ids[name])
            assert (job["status"], job.get("exit_code"), job.get("output", "")) == outcome, name

        reported = await server.call("wait_job", job_id=ids["reported"])
        assert reported["report"]["diagnostics"][0]["code"] == "TS2322"
        trimmed = await server.whole_output(ids["trimmed"])
        assert trimmed.startswith("1\n2\n")
        assert trimmed.endswith("29999\n30000\n")
        assert trimmed.count("dropped") == 1
        rest = await server.call("get_output", job_id=ids["streams"], cursor=f"{ids['streams']}:4:4")
        assert rest["output"] == "again\n"

        again = await server.call("restart_job", job_id=ids["running"])
        assert (again["ready"], again["output"]) == (True, "restartable\n")
        assert again["job_id"] not in ids.values()
