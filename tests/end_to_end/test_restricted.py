"""Restricted mode, and each route around it."""

import pytest


@pytest.fixture
def project(sandbox):
    sandbox.scripts(build="echo built", serve="cat", deploy="touch deployed")
    sandbox.write("Makefile", "lint:\n\t@echo $(WORD)\n")
    return sandbox


def restrict(sandbox, include='["build", "serve", "lint"]'):
    return sandbox.write("jobkeep.toml", f"include = {include}")


async def test_only_listed_scripts_run(project, tmp_path):
    restrict(project)
    async with project.serve("--dev-tools") as server:
        tools = await server.tools()
        assert not {"run_command", "deploy", "npm_run", "typecheck", "execute_sql_as_role"} & tools.keys()
        assert not {"env", "project_dir"} & tools["run_script"].input_schema["properties"].keys()
        assert "shell = true" in server.client.instructions
        assert [script["name"] for script in (await server.call("list_scripts"))["scripts"]] == [
            "build",
            "serve",
            "lint",
        ]
        for tool, arguments in [
            ("run_command", {"command": "touch deployed"}),
            ("run_script", {"script": "deploy"}),
            ("run_script", {"script": "build", "env": ["NODE_OPTIONS=--require ./x"]}),
            ("run_script", {"script": "build", "project_dir": str(tmp_path)}),
            ("build", {"project_dir": str(tmp_path)}),
            ("list_scripts", {"project_dir": str(tmp_path)}),
            ("npm_run", {"script": "build"}),
            ("typecheck", {}),
            ("execute_sql_as_role", {"connection_string": "x", "sql": "select 1"}),
        ]:
            assert "not allowed" in await server.refusal(tool, **arguments)
        assert "no arguments" in await server.refusal("run_script", script="lint", args=["WORD=x"])
        job = await server.call("build", args=["; touch deployed", "$(touch deployed)"])
        assert job["output"].endswith("built ; touch deployed $(touch deployed)\n")
        assert (await server.call("restart_job", job_id="build"))["status"] == "completed"
    assert not (project.project / "deployed").exists()


async def test_other_jobs_are_out_of_sight_and_reach(project, tmp_path):
    (tmp_path / "other" / ".git").mkdir(parents=True)
    (tmp_path / "other" / "package.json").write_text('{"scripts": {"serve": "cat"}}')
    async with project.serve(cwd=tmp_path / "other") as other:
        foreign = await other.call("serve", mode="start")
    async with project.serve() as server:
        shell = await server.start("bash", name="build")
        hidden = await server.call("deploy")
        altered = await server.call("run_script", script="serve", mode="start", env=["A=1"])
        restrict(project)
        for job in (foreign, shell, hidden):
            for tool in ("get_output", "wait_job", "kill_job", "restart_job", "clear_jobs"):
                assert "No job has" in await server.refusal(tool, job_id=job["job_id"])
            assert "No job has" in await server.refusal("send_input", job_id=job["job_id"], text="id\n")
            assert "No job has" in await server.refusal("run_script", script="build", after=[job["job_id"]])
        assert "No job" in await server.refusal("build", mode="wait")
        assert "not allowed" in await server.refusal("restart_job", job_id=altered["job_id"])
        assert "not allowed" in await server.refusal("send_input", job_id=altered["job_id"], text="x")
        listed = await server.call("list_jobs", all_projects=True)
        assert ([job["job_id"] for job in listed["jobs"]], listed["total"]) == ([altered["job_id"]], 1)
        assert (await server.call("clear_jobs"))["cleared"] == 0
        own = await server.call("serve", mode="start")
        assert (await server.call("send_input", job_id=own["job_id"], text="hi\n", until="log:^hi"))["ready"]


async def test_broken_or_deleted_settings_lift_nothing(project):
    settings = restrict(project)
    async with project.serve() as server:
        for spoil in (
            lambda: settings.write_text("include = ["),
            lambda: settings.write_text(""),
            settings.unlink,
        ):
            spoil()
            assert "not allowed" in await server.refusal("run_command", command="true")
            assert "not allowed" in await server.refusal("run_script", script="deploy")
        restrict(project, "[]")
        assert "not allowed" in await server.refusal("run_script", script="build")
        assert "build" not in await server.tools()
        restrict(project, '["build"]\nshell = true')
        assert (await server.run("echo free"))["output"] == "free\n"


async def test_no_shell(project):
    async with project.serve("--no-shell") as server:
        assert "--no-shell" in await server.refusal("run_command", command="true")
        assert (await server.call("deploy"))["status"] == "completed"


def test_broken_settings_stop_the_start(project):
    project.write("jobkeep.toml", "\ninclde = []")
    result = project.cli(input="")
    assert result.returncode
    assert "jobkeep.toml" in result.stderr
    assert "2" in result.stderr
    assert "Traceback" not in result.stderr
