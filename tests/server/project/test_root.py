import subprocess
import sys

import pytest

from jobkeep.jobs.errors import Refused
from jobkeep.server.project import ProjectOptions, find_root
from jobkeep.server.project.root import WORKSPACE_VARIABLES, local_path


@pytest.mark.parametrize("marker", ["package.json", "Makefile", "justfile", "jobkeep.toml", ".npm-run-mcp.json"])
def test_the_root_is_the_nearest_folder_with_a_source_or_settings(folder, marker):
    folder.write({"package.json": "{}", f"a/{marker}": "", "a/b/config.json": {"commands": {}}})
    assert find_root(folder.options("a/b")) == folder.path / "a"


def test_without_a_project_the_starting_folder_stands_in(folder):
    project = folder.load()
    assert (project.root, project.found, project.scripts) == (folder.path, False, [])
    with pytest.raises(Refused, match="--cwd"):
        project.find("test")


def test_cwd_comes_before_the_hosts_variables_and_those_before_the_working_directory(folder, monkeypatch):
    folder.write({f"{name}/Makefile": "" for name in ("flag", "here", *WORKSPACE_VARIABLES)})
    monkeypatch.chdir(folder.path / "here")
    assert find_root(ProjectOptions()).name == "here"
    for variable in reversed(WORKSPACE_VARIABLES):
        monkeypatch.setenv(variable, str(folder.path / variable))
        assert find_root(ProjectOptions()).name == variable
    assert find_root(ProjectOptions(cwd="../flag")) == folder.path / "flag"


@pytest.mark.parametrize(("value", "root"), [("{0}/a,{0}/b", "a"), ("{0}/gone;{0}/b", "b"), ("{0}/c,d", "c,d")])
def test_a_list_of_workspaces_means_its_first_folder(folder, monkeypatch, value, root):
    folder.write({f"{name}/Makefile": "" for name in ("a", "b", "c,d")})
    monkeypatch.setenv("WORKSPACE_FOLDER_PATHS", value.format(folder.path))
    assert find_root(ProjectOptions()) == folder.path / root


def test_a_windows_path_is_where_wsl_mounts_it():
    assert local_path("H:\\x\\y") == "/mnt/h/x/y"


def test_a_cwd_that_is_no_folder_is_refused(folder):
    with pytest.raises(Refused, match="is not a folder"):
        find_root(folder.options("missing"))


def test_an_ordinary_project_needs_no_heavy_library(folder):
    folder.scripts("test").write({"Makefile": "all:\n", "justfile": "x:\n"})
    program = (
        "import sys; from jobkeep.server.project import *;"
        "assert len(LiveProject(ProjectOptions(cwd=sys.argv[1])).current().scripts) == 3;"
        "heavy = {'mcp', 'pydantic', 'yaml', 'rapidjson', 'watchfiles', 'asyncio', 'subprocess'};"
        "print(*heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder.path], text=True).split() == []
