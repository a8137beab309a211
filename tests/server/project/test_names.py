import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobkeep.jobs.errors import Refused
from jobkeep.server.project.names import FIXED_TOOLS

name = (
    st.text("aA_:-/é 1", min_size=1, max_size=3)
    | st.sampled_from(sorted(FIXED_TOOLS))
    | st.text("ab:", max_size=3).map(lambda end: "x" * 39 + end)
).filter(lambda name: not name.startswith("//"))


def tool_names(project):
    return {script.name: script.tool_name for script in project.scripts}


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(names=st.lists(name, min_size=1, max_size=20, unique=True))
def test_tool_names_are_valid_unique_and_stable(folder, names):
    project = folder.scripts(*names).load()
    tools = tool_names(project)
    assert list(tools) == names
    assert all(re.fullmatch("[a-z0-9_-]{1,40}", tool) for tool in tools.values())
    assert len(set(tools.values()) - FIXED_TOOLS) == len(names)
    for script in project.scripts:
        assert project.find(script.name) is project.find(script.tool_name) is project.find(script.job_name)
    assert tool_names(folder.scripts("unrelated", *reversed(names)).load()) == tools | {"unrelated": "unrelated"}


def test_clashing_names(folder):
    tools = tool_names(folder.scripts("test:unit", "test_unit", "list_jobs", "Build", "typecheck").load())
    assert re.fullmatch("test_unit_[0-9a-f]{6}", tools.pop("test:unit"))
    assert re.fullmatch("list_jobs_[0-9a-f]{6}", tools.pop("list_jobs"))
    assert tools == {"test_unit": "test_unit", "Build": "build", "typecheck": "typecheck"}


def test_sources_with_the_same_name_are_all_reachable(folder):
    folder.scripts("test", "lint").write(
        {
            "Makefile": "test:\n",
            "justfile": "test:\n",
            "jobkeep.toml": "scripts.lint.command = 'ruff check'",
        }
    )
    assert [(script.name, script.spec([], {}).command) for script in folder.load().scripts] == [
        ("lint", "ruff check"),
        ("test", "npm run test"),
        ("just:test", "just test"),
        ("make:test", "make test"),
    ]


def test_a_described_script_keeps_its_tool_past_the_limit(folder):
    folder.scripts("a", "b", "c").write({"jobkeep.toml": "max_tools = 2\nscripts.c.tool_name = 'See it'"})
    assert tool_names(folder.load()) == {"a": "a", "b": "", "c": "See_it"}


def test_an_unknown_script_is_refused_with_the_nearest(folder):
    with pytest.raises(Refused, match="Did you mean 'build'"):
        folder.scripts("build").load().find("biuld")


def test_which_scripts_are_servers(folder):
    folder.scripts("dev", "dev:api", "start", "serve", "preview", "develop", "db", "worker")
    toml = "[scripts]\nstart.mode = 'run'\ndb.ready = 'tcp:5432'\nworker.mode = 'start'"
    servers = [script.name for script in folder.write({"jobkeep.toml": toml}).load().scripts if script.server_like]
    assert servers == ["dev", "dev:api", "serve", "preview", "db"]
