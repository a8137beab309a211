"""What a chaos run has asked for and done, and so what each of its jobs may look like."""

import re
from collections import Counter
from dataclasses import dataclass

LIVE = ("queued", "running")


@dataclass
class Plan:
    """A command whose output and outcome are known. It also notes each of its runs in the file `ran`."""

    number: int
    lines: int = 1
    pause: float = 0
    exit_code: int = 0
    endless: bool = False
    leaves_a_child: bool = False
    has_timeout: bool = False
    has_after: bool = False
    name: str | None = None
    launches: int = 0

    @property
    def command(self):
        return "; ".join(
            [
                f": {self.number}",
                f"echo {self.number} $JOBKEEP_JOB_ID >> ran",
                *["(setsid sleep 3000 &)"] * self.leaves_a_child,
                f"printf '{self.number} %s\\n' {{1..{self.lines}}}",
                *[f"sleep {self.pause}"] * bool(self.pause),
                f"echo err {self.number} >&2",
                "sleep 3000 & wait" if self.endless else f"exit {self.exit_code}",
            ]
        )

    @property
    def stdout(self):
        return "".join(f"{self.number} {line}\n" for line in range(1, self.lines + 1))

    @property
    def stderr(self):
        return f"err {self.number}\n"


class Ledger:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.plans = []
        self.acknowledged = {}
        self.endings = {}
        self.asked_to_end, self.asked_to_clear = set(), set()
        self.statuses_cleared = set()
        self.killed_pids, self.bereaved = set(), set()

    def plan(self, **traits):
        self.plans.append(Plan(len(self.plans), **traits))
        return self.plans[-1]

    def plan_of(self, job):
        if job["job_id"] in self.acknowledged:
            return self.acknowledged[job["job_id"]]
        return self.plans[int(re.match(r": (\d+);", job["command"])[1])]

    def may_be_gone(self, job_id):
        """Clearings by status spare `completed` and `failed`, so that most jobs stay to be audited."""
        if job_id in self.asked_to_clear:
            return True
        if job_id in self.endings:
            return self.endings[job_id][0] in self.statuses_cleared
        return bool(self.statuses_cleared & self._unnatural_endings(job_id, self.acknowledged.get(job_id)))

    def check(self, job):
        """Any reply's word on a job's status."""
        job_id, status, plan = job["job_id"], job["status"], self.plan_of(job)
        if status in LIVE:
            return
        ending = status, job.get("exit_code"), job.get("signal")
        assert self.endings.setdefault(job_id, ending) == ending, job
        if status == "error":
            assert job_id not in self.acknowledged and "server went away" in job["reason"], job
        elif status in ("completed", "failed"):
            assert not plan.endless, job
            assert ending == ("failed" if plan.exit_code else "completed", plan.exit_code, None), job
        else:
            assert status in self._unnatural_endings(job_id, plan), job
            assert status != "lost" or job["reason"] == "its keeper died", job

    def check_output(self, job, output):
        """`output` is all of both streams, merged."""
        plan, lines = self.plan_of(job), output.splitlines(keepends=True)
        stdout = "".join(line for line in lines if not line.startswith("e"))
        stderr = "".join(line for line in lines if line.startswith("e"))
        if job["status"] in ("completed", "failed"):
            assert (stdout, stderr) == (plan.stdout, plan.stderr), job
        elif job["status"] in ("skipped", "error"):
            assert not output, job
        else:
            assert plan.stdout.startswith(stdout.rstrip("\n")) and plan.stderr.startswith(stderr), job

    def check_runs(self):
        runs = [line.split() for line in (self._sandbox.project / "ran").read_text().splitlines()]
        by_job = Counter(job_id for _, job_id in runs)
        assert max(by_job.values()) == 1
        for number, count in Counter(int(number) for number, _ in runs).items():
            assert count <= self.plans[number].launches, self.plans[number]
        for job_id, (status, *_) in self.endings.items():
            assert by_job[job_id] == {"completed": 1, "failed": 1, "skipped": 0, "error": 0}.get(
                status, by_job[job_id]
            ), (job_id, status)

    def _unnatural_endings(self, job_id, plan):
        keepers = {pid for (pid,) in self._sandbox.sql("SELECT keeper_pid FROM jobs WHERE id = ?", job_id)}
        causes = {
            "killed": job_id in self.asked_to_end,
            "lost": job_id in self.bereaved or keepers & self.killed_pids,
            "timed_out": not plan or plan.has_timeout,
            "skipped": not plan or plan.has_after,
        }
        return {status for status, caused in causes.items() if caused}
