"""A long history of jobs, without running them all."""

import sqlite3
from contextlib import closing

from .bench import Site
from .client import Client
from .timing import eventually


def fill_table(site: Site, server: Client, count: int) -> None:
    """Runs one job, named `oldest`, then copies its row under other ids and names."""
    server.call("run_command", command="echo hi", name="oldest").having(exit_code=0)
    with closing(sqlite3.connect(site.state / "jobs.db", timeout=20)) as database:
        eventually(
            lambda: server.call("list_jobs") and database.execute("SELECT 1 FROM jobs WHERE NOT active").fetchall()
        )
        columns = [row[1] for row in database.execute("PRAGMA table_info(jobs)") if row[1] != "seq"]
        own = {"id": "'copy' || n", "name": "'task' || (n % 50)"}
        with database:
            database.execute(
                f"""WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
                    INSERT INTO jobs ({", ".join(columns)})
                    SELECT {", ".join(own.get(column, column) for column in columns)} FROM numbers, jobs""",
                [count],
            )
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
