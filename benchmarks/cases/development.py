"""The five development tools, against the programs that they run."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..bench import Bench
from ..scaling import Call, Probe, scaled
from ..tables import Row
from ..timing import eventually, expect


def development(bench: Bench) -> Iterator[Row]:
    """typecheck, npm_run, run_e2e_tests and nextjs_build."""
    site = bench.site()
    site.link_toolchain()
    sizes, rounds = (3, 30), bench.size(3, 1)
    for count in sizes:
        options = {"strict": True, "types": [], "lib": ["es2022"], "skipLibCheck": True}
        site.write(f"types{count}/tsconfig.json", {"compilerOptions": options})
        site.write(f"unit{count}/package.json", {"type": "module", "scripts": {"test": "vitest run"}})
        site.write(f"e2e{count}/playwright.config.js", "module.exports = { workers: 1 }")
        site.write(f"next{count}/package.json", {})
        # Turbopack reads nothing outside its root, and node_modules is a link.
        site.write(f"next{count}/next.config.js", "module.exports = { turbopack: { root: '/' } }")
        site.write(f"next{count}/app/layout.js", "export default (p) => <html><body>{p.children}</body></html>")
        tests = f"for (let n = 0; n < {count}; n++) test(`case ${{n}}`, () => expect(n).toBe(n))"
        site.write(f"unit{count}/a.test.js", f"import {{ expect, test }} from 'vitest'\n{tests}")
        site.write(f"e2e{count}/a.spec.js", f"const {{ expect, test }} = require('@playwright/test')\n{tests}")
        for number in range(count):
            site.write(f"types{count}/f{number}.ts", "export const wrong: number = 'text'")
            site.write(f"next{count}/app/p{number}/page.js", f"export default () => <p>{number}</p>")
    probe = Probe(site.jobkeep("--dev-tools"))

    def measure(work: str, tool: str, folder: str, direct: str, code: int, turns: int, **more: str) -> Iterator[Row]:
        def fresh(count: int) -> str:
            shutil.rmtree(site.project / f"{folder}{count}" / ".next", ignore_errors=True)
            return f"{folder}{count}"

        def ours(call: Call, count: int) -> float:
            reply = call(tool, project_dir=fresh(count), wait_seconds=110, **more).having(exit_code=code)
            # Next.js adds a page of its own.
            expect(_counted(reply["report"] or {}) == count + (tool == "nextjs_build"), reply.text)
            return reply.seconds

        def floor(count: int) -> float:
            return site.run("sh", "-c", f"cd {fresh(count)} && {direct}", code=code, CI="true")

        return scaled(f"`{tool}` of 3 and 30 {work}", ours, sizes, probe, rounds=turns, floor=floor)

    yield from measure("files", "typecheck", "types", "tsc --noEmit", 2, rounds)
    yield from measure("tests", "npm_run", "unit", "npm test", 0, rounds, script="test")
    yield from measure("tests", "run_e2e_tests", "e2e", "playwright test", 0, rounds)
    yield from measure("pages", "nextjs_build", "next", "next build", 0, 1)


def sql(bench: Bench) -> Iterator[Row]:
    """execute_sql_as_role on a PostgreSQL of its own."""
    import psycopg

    address = _postgres(bench)
    probe, query = (
        Probe(bench.site().jobkeep("--dev-tools")),
        "SELECT n, md5(n::text) FROM generate_series(1, {}) n",
    )

    def ours(call: Call, count: int) -> float:
        reply = call("execute_sql_as_role", connection_string=address, sql=query.format(count), role="admin")
        return reply.having(row_count=count).seconds

    def floor(count: int) -> float:
        began = time.monotonic()
        with psycopg.connect(address) as connection:
            expect(connection.execute(query.format(count)).rowcount == count, "rows are missing")
        return time.monotonic() - began

    ours(probe.call, 1)
    yield probe.row("the first `execute_sql_as_role`, which loads its driver")
    yield from scaled("`execute_sql_as_role` of 10,000 and 100,000 rows", ours, (10**4, 10**5), probe, floor=floor)


def _counted(report: dict[str, Any]) -> int:
    if "summary" in report:
        return report["summary"]["passed"]
    return sum(report.get(f"{kind}_total", len(report.get(kind, ()))) for kind in ("diagnostics", "pages"))


def _postgres(bench: Bench) -> str:
    initdb = [*glob.glob("/usr/lib/postgresql/*/bin/initdb"), shutil.which("initdb")][0]
    expect(initdb, "PostgreSQL is not installed; scripts/test installs it")
    programs = Path(initdb).resolve().parent
    # Not in the bench's folder, which only we may enter: PostgreSQL refuses to run as root.
    folder = bench.enter_context(tempfile.TemporaryDirectory(prefix="jk-bench-"))
    owner = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if os.geteuid() == 0:
        owner["user"] = "nobody"
        shutil.chown(folder, "nobody")
    subprocess.run([programs / "initdb", "-D", "data", "-N", "-U", "admin", "--no-locale"], check=True, **owner)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
    bench.callback(bench.enter_context(subprocess.Popen(command, **owner)).terminate)
    eventually(lambda: subprocess.call([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]) == 0)
    return f"postgresql://admin@127.0.0.1:{port}/postgres"
