"""Removing finished jobs, and what crashes leave in the state folder."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from .engine import Engine
from .errors import Refused
from .folder import LOGS, RECORD, Folder
from .job import Job, Scope
from .tasks import in_thread

_SECONDS_TO_LOCK = 5
"""A new folder is unlocked for an instant, until its keeper has made the lock."""


async def clear(
    engine: Engine,
    scope: Scope,
    *,
    job: Job | None = None,
    status: str | None = None,
    older_than_seconds: float | None = None,
) -> tuple[int, int]:
    """Gives the number of jobs removed, and the bytes freed."""
    active = await engine.active(Scope())
    await engine.fold()
    awaited = {
        job_id: other for other in active if other.status == "queued" for job_id in other.load_spec().after
    }
    if job and job.active:
        cause = f"is {job.status}" if job.is_live else "has left processes running"
        raise Refused(f"Job {job.id} {cause}, so it was not cleared. End it with kill_job first.")
    if job and job.id in awaited:
        raise Refused(f"Job {job.id} was not cleared: the queued job {awaited[job.id].id} waits on it.")
    table = await engine.table()
    before = None if older_than_seconds is None else time.time() - older_than_seconds
    removed = await table.remove(
        scope, job_id=job and job.id, status=status, ended_before=before, spare=[*awaited]
    )
    freed = await in_thread(lambda: _remove_folders(engine.jobs_path, removed), "files")
    await table.forget(removed)
    if not job:
        await sweep(engine)
    return len(removed), freed


async def sweep(engine: Engine) -> None:
    """Finishes clearings that were cut short, and removes the folders of spare keepers that were killed."""
    table = await engine.table()
    if trash := await table.trash():
        await in_thread(lambda: _remove_folders(engine.jobs_path, trash), "files")
        await table.forget(trash)
    names = await in_thread(lambda: os.listdir(engine.jobs_path), "files")
    rowless = [
        name for at in range(0, len(names), 1000) for name in await table.unknown(names[at : at + 1000])
    ]
    if rowless:
        await in_thread(lambda: _remove_unused(engine.jobs_path, rowless), "files")


def _remove_unused(jobs_path: str, job_ids: Sequence[str]) -> None:
    # One that had a job stays: its row may be in a database that was moved aside.
    for job_id in job_ids:
        folder = Folder(jobs_path, job_id)
        with suppress(OSError):
            furnished = os.path.exists(folder.file(LOGS[1]))
            if not furnished and os.stat(folder.path).st_mtime > time.time() - _SECONDS_TO_LOCK:
                continue
            if not (folder.is_kept() or "pid" in folder.progress() or os.path.exists(folder.file(RECORD))):
                _remove_folders(jobs_path, [job_id])


def _remove_folders(jobs_path: str, job_ids: Sequence[str]) -> int:
    freed = 0
    for job_id in job_ids:
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(f"{jobs_path}/{job_id}")):
                with suppress(FileNotFoundError):
                    size = entry.stat(follow_symlinks=False).st_blocks * 512
                    os.unlink(entry.path)
                    freed += size
            os.rmdir(f"{jobs_path}/{job_id}")
    return freed
