import pytest

from jobkeep.jobs.errors import Refused


@pytest.fixture
def folder(folder):
    return folder.write(
        {
            "package.json": {"workspaces": ["apps/*"], "scripts": {"test": "a", "deploy:prod": "b"}},
            "apps/site/package.json": {"name": "web", "scripts": {"dev": "c", "deploy:prod": "d"}},
            "Makefile": "test:\n",
        }
    )


EVERYTHING = ["test", "deploy:prod", "make:test", "web/dev", "web/deploy:prod"]


@pytest.mark.parametrize(
    ("toml", "restricted", "names"),
    [
        ("", False, EVERYTHING),
        ("shell = false", True, EVERYTHING),
        ("include = []", True, []),
        ("exclude = []", True, EVERYTHING),
        ("include = ['test', 'dev']", True, ["test"]),
        ("include = ['test']\nshell = true", False, ["test"]),
        ("include = ['web/*']\nexclude = ['deploy:*']", True, ["web/dev"]),
        ("exclude = ['deploy:prod', 'make:test']", True, ["test", "web/dev"]),
        ("exclude = ['test', 'apps/site/*']", True, ["deploy:prod"]),
        ("include = ['test']\nscripts.other.command = 'x'", True, ["test"]),
    ],
)
def test_what_is_exposed(folder, toml, restricted, names):
    project = folder.write({"jobkeep.toml": toml}).load()
    assert (project.restricted, [script.name for script in project.scripts]) == (restricted, names)
    for name in set(EVERYTHING) - set(names):
        assert not project.allows(name)
        with pytest.raises(Refused, match=r"is not allowed: .*jobkeep\.toml"):
            project.find(name)


def test_no_file_lifts_the_flag(folder):
    project = folder.write({"jobkeep.toml": "shell = true"}).load(no_shell=True)
    assert (project.restricted_by, len(project.scripts)) == ("--no-shell", 5)


def test_an_exclusion_holds_when_the_name_is_no_longer_shared(folder):
    assert folder.write({"package.json": "{}", "jobkeep.toml": "exclude = ['make:test']"}).names() == []


def test_a_misspelt_exclusion_is_reported(folder):
    project = folder.write({"jobkeep.toml": "exclude = ['deploy_prod', 'dev', 'typecheck']"}).load()
    (problem,) = project.problems
    assert "exclude names 'deploy_prod'" in problem
    assert problem.endswith("Did you mean 'deploy:prod'?")


@pytest.mark.parametrize(
    ("toml", "allowed"),
    [
        ("", True),
        ("include = ['test']", False),
        ("include = ['*']", False),
        ("include = ['typecheck']", True),
        ("exclude = ['test']", False),
        ("include = ['test']\nshell = true", True),
        ("exclude = ['typecheck']\nshell = true", False),
    ],
)
def test_development_tools(folder, toml, allowed):
    assert folder.write({"jobkeep.toml": toml}).load().allows_builtin("typecheck") == allowed


def test_make_and_just_take_arguments_only_where_allowed(folder):
    folder.write({"justfile": "a x:\nb x:\n", "jobkeep.toml": "scripts.b.args = true"})
    project = folder.load(no_shell=True)
    assert [project.find(name).args_parameter for name in ("test", "make:test", "a", "b")] == [
        "args",
        "",
        "",
        "args",
    ]
    with pytest.raises(Refused, match="`args = true`"):
        project.find("make:test").spec(["A=1"], {})


def test_a_server_started_in_a_package_keeps_the_restrictions_above_it(folder):
    folder.write(
        {
            "jobkeep.toml": "include = ['web/dev', 'deploy:prod']\nscripts.'web/dev'.args = false",
            "apps/site/jobkeep.toml": "shell = true\nscripts.own.command = 'x'\nscripts.dev.args = true",
        }
    )
    project = folder.load("apps/site")
    assert (project.root, project.restricted_by) == (
        folder.path / "apps/site",
        str(folder.path / "jobkeep.toml"),
    )
    assert [(script.name, script.args_parameter) for script in project.scripts] == [("dev", "")]
    folder.write({"jobkeep.toml": "exclude = ['deploy:prod']"})
    assert folder.names("apps/site") == ["own", "dev"]


def test_settings_above_only_ever_restrict(folder):
    project = folder.write({"jobkeep.toml": "max_tools = 1\nscripts.x.command = 'x'"}).load("apps/site")
    assert [script.tool_name for script in project.scripts] == ["dev", "deploy_prod"]
    assert not project.restricted


def test_another_repository_inside_is_its_own_project(folder):
    folder.write({"jobkeep.toml": "include = []", "apps/site/.git": "gitdir: elsewhere"})
    assert folder.names("apps/site") == ["dev", "deploy:prod"]


def test_several_files_all_apply(folder):
    folder.write(
        {
            "jobkeep.toml": "max_tools = 9\nscripts.test.timeout_seconds = 5",
            "npm-run-mcp.config.json": {"exclude": ["web/dev"], "scripts": {"test": {"toolName": "check"}}},
            ".npm-run-mcp.json": {"include": ["test", "web/dev"], "max_tools": 1},
        }
    )
    project = folder.load()
    assert [(script.tool_name, script.timeout_seconds) for script in project.scripts] == [("check", 5)]
    assert (project.restricted, project.settings.max_tools) == (True, 9)
    project = folder.write({"jobkeep.toml": "shell = true"}).load()
    assert (project.restricted, len(project.scripts)) == (False, 1)


def test_config_stands_alone(folder):
    folder.write({"jobkeep.toml": "include = ['test']", "other.json": {"include": ["web/dev"]}})
    assert folder.names(config="other.json") == ["web/dev"]
