import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobkeep.jobs import limits
from jobkeep.jobs.errors import Refused

TOML = """\
max_log_bytes = 1_000_000
keep_days = 7
[queues]
heavy = 2

[scripts.api]
command = "echo $PORT $DEBUG"
cwd = "backend"
description = "The API"
mode = "start"
ready = "port:8000"
timeout_seconds = 60
env = { PORT = 8000, DEBUG = true }
queue = "heavy"

[scripts.test]
args = false
flags = { watch = "boolean", name = {}, level = { enum = ["-1", "high"], required = true } }
"""

NPM_RUN = """\
{
  "$schema": "https://example.com/schema.json",
  // What the agent may run
  "include": ["test", "test:e2e",],
  "scripts": {
    "test": {
      "toolName": "Run Tests", /* as written */
      "description": "Unit tests",
      "argsDescription": "File names",
      "inputSchema": {
        "type": "object",
        "additionalProperties": false,
        "required": ["mode"],
        "properties": {
          "watch": {"type": "boolean", "description": "Keep going", "default": true},
          "mode": {"enum": ["fast", "slow"]},
          "tag": {"type": "array", "items": {"type": "string"}},
          "shard": {"type": ["integer", "null"], "minimum": 1},
          "ratio": {"type": "number"},
          "define": {"type": "object", "properties": {"a": {"$ref": "#/x"}}},
          "any thing": {"anyOf": [{"type": "string"}, {"type": "boolean"}]},
          "-t": {"type": "string"},
          "args": {"type": "string"},
        },
      },
    },
  },
}
"""

LONG_RUN = {
    "outputdir": "./logs",
    "commands": {
        "Build:Prod": {"command": "pwd", "workdir": "../app", "description": "For release"},
        "typecheck": {"command": "echo", "workdir": ".", "additionalArgs": True},
        "command": {"command": "true", "workdir": "."},
    },
}


def test_jobkeep_toml(folder):
    project = folder.scripts("test").write({"jobkeep.toml": TOML, "backend/x": ""}).load()
    found = project.settings
    assert (found.max_log_bytes, found.keep_days, found.max_tools, found.queues) == (
        10**6,
        7,
        25,
        {"heavy": 2},
    )
    assert (found.path, found.include, project.restricted) == (folder.path / "jobkeep.toml", None, False)
    api = project.find("api")
    spec = api.spec([], {})
    assert (api.description, api.mode, api.server_like) == ("The API", "start", True)
    assert (spec.ready, spec.timeout_seconds, spec.queue) == ("port:8000", 60, "heavy")
    assert (spec.cwd, folder.run(spec)) == (str(folder.path / "backend"), "8000 true\n")


def test_flags_without_args_let_no_other_option_in(folder):
    test = folder.scripts("test").write({"jobkeep.toml": TOML}).load().find("test")
    assert (test.args_parameter, list(test.flag_schemas)) == ("", ["level", "name", "watch"])
    assert test.spec([], {"level": "-1", "watch": "true"}).command == "npm run test -- --level -1 --watch"
    for args, flags in [(["x"], {}), ([], {"_": ["x"]}), ([], {"name": "--config=x"})]:
        with pytest.raises(Refused):
            test.spec(args, {"level": "high"} | flags)


@pytest.fixture
def npm_run(folder):
    return folder.scripts("test", "deploy").write({"npm-run-mcp.config.json": NPM_RUN}).load()


def test_npm_run_settings(npm_run):
    (test,) = npm_run.scripts
    assert (test.tool_name, test.description, test.args_description) == (
        "run_tests",
        "Unit tests",
        "File names",
    )
    assert npm_run.restricted
    assert test.required_flags == ["flag_mode"]
    schemas = test.flag_schemas
    assert {name: schema["type"] for name, schema in schemas.items()} == {
        "-t": "string",
        "any_thing": "string",
        "define": "object",
        "flag_mode": "string",
        "ratio": "number",
        "shard": "integer",
        "tag": "array",
        "watch": "boolean",
        "_": "array",
    }
    assert schemas["flag_mode"] == {
        "type": "string",
        "enum": ["fast", "slow"],
        "description": "Passed as --mode.",
    }
    assert schemas["tag"] == {"type": "array", "items": {"type": "string"}}
    assert "'test:e2e', and there is no such script" in npm_run.problems[0]


def test_flags_come_in_name_order_then_positionals_then_args(npm_run):
    flags = {
        "_": ["p q"],
        "watch": False,
        "tag": ["a", "b"],
        "shard": "10",
        "flag_mode": "fast",
        "ratio": 2.0,
    }
    flags |= {"define": {"a": [1, "é"]}, "any_thing": True, "-t": 7}
    assert npm_run.find("test").spec(["last"], flags).argv[4:] == [
        *["-t", "7", "--any thing", "--define", '{"a":[1,"é"]}', "--mode", "fast", "--ratio", "2"],
        *["--shard", "10", "--tag", "a", "--tag", "b", "p q", "last"],
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"flag_mode": None}, "'flag_mode' is required"),
        ({"flag_mode": "medium"}, "must be one of"),
        ({"shard": 1.5}, "shard must be of type integer"),
        ({"ratio": "nan"}, "ratio must be of type number"),
        ({"tag": [{}]}, "tag must be of type string"),
        ({"wacth": True}, "Did you mean 'watch'"),
    ],
)
def test_bad_flag_values_are_refused(npm_run, flags, cause):
    with pytest.raises(Refused, match=cause):
        npm_run.find("test").spec([], {"flag_mode": "fast"} | flags)


def test_long_run_settings(folder):
    project = folder.scripts("deploy").write({"mcp/run.json": LONG_RUN, "app/x": ""}).load(config="mcp/run.json")
    build, check, clash = project.scripts
    assert (build.tool_name, build.args_parameter, build.description) == ("run_Build_Prod", "", "For release")
    assert (check.tool_name, check.args_parameter) == ("run_typecheck", "additionalArgs")
    assert clash.tool_name.startswith("run_command_")
    spec = build.spec([], {})
    assert (spec.script, spec.log_folder) == ("Build:Prod", str(folder.path / "mcp/logs"))
    assert folder.run(spec) == f"{folder.path}/app\n"
    assert folder.run(check.spec(["a;b"], {})) == "a;b\n"
    with pytest.raises(Refused, match="additionalArgs"):
        build.spec(["x"], {})
    assert project.restricted
    assert not project.allows("deploy")
    assert not project.allows_builtin("typecheck")


def test_config_json_is_settings_only_in_the_long_run_format(folder):
    assert not folder.scripts("a").write({"config.json": {"commands": []}}).load().restricted
    assert folder.write({"config.json": LONG_RUN}).names() == list(LONG_RUN["commands"])


def test_config_is_sought_in_the_project_and_the_working_directory(folder, monkeypatch):
    folder.write({"a/package.json": "{}", "a/src/x": "", "a/one.jsonc": "{}", "two": "max_tools = 3"})
    monkeypatch.chdir(folder.path)
    assert folder.load("a/src", config="one.jsonc").settings.path == folder.path / "a/one.jsonc"
    assert folder.load("a/src", config="two").settings.max_tools == 3
    with pytest.raises(Refused, match="no settings file"):
        folder.load(config="three.toml")


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("jobkeep.toml", "shell = true\ninclude = [a]", "line 2: this is not valid TOML"),
        ("jobkeep.toml", "\n\ninclude = ['a'", "line 3: this is not valid TOML"),
        ("jobkeep.toml", "# inclde = 1\ninclde = []", "line 2: inclde: unknown key. Did you mean 'include'"),
        ("jobkeep.toml", "\nshell = 'false'", "line 2: shell: Input should be a valid boolean"),
        ("jobkeep.toml", "\ninclude = 'a'", "line 2: include: Input should be a valid list"),
        ("jobkeep.toml", "max_log_bytes = 1", "line 1: max_log_bytes"),
        ("jobkeep.toml", "keep_days = nan", "line 1: keep_days"),
        ("jobkeep.toml", "[queues]\na = 0", "line 2: queues.a"),
        ("jobkeep.toml", "[scripts]\na = 'echo'", "line 2: scripts.a: Input should be a table"),
        ("jobkeep.toml", "[scripts.a]\ninclude = []", "line 2: scripts.a.include: unknown key"),
        ("jobkeep.toml", "[scripts.a]\nready = '3000'", "line 2: scripts.a.ready"),
        ("jobkeep.toml", "[scripts.a]\nready = 'log:('", "line 2: scripts.a.ready"),
        (
            "jobkeep.toml",
            "include = ['b']\n[scripts.a]\nmode = 'run'\n[scripts.'b']\nmode = 'fast'",
            "line 5: scripts.b.mode",
        ),
        ("jobkeep.toml", b"\n# caf\xe9", "line 2: this is not UTF-8"),
        (".npm-run-mcp.json", '{\n/* é\n */ "include" []}', "line 3: this is not valid JSON"),
        (".npm-run-mcp.json", "", "line 1: this is not valid JSON"),
        (".npm-run-mcp.json", "[]", "line 1: the file: Input should be a table"),
        (".npm-run-mcp.json", '{"include": ["a"],\n"exclud": []}', "line 2: exclud: unknown key"),
        (".npm-run-mcp.json", '{\n"include": null}', "line 2: include"),
        (
            ".npm-run-mcp.json",
            '{"include":["a"],"scripts":{\n"a":{\n"toolName":1}}}',
            "line 3: scripts.a.toolName",
        ),
        (
            "config.json",
            '{"outputdir": "x", "commands": {\n"a": {}}}',
            "line 2: commands.a.command: Field required",
        ),
    ],
)
def test_bad_settings_are_refused_with_file_and_line(folder, name, text, error):
    with pytest.raises(Refused) as refusal:
        folder.write({name: text}).load()
    assert str(refusal.value).startswith(f"{folder.path / name}, {error}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("jobkeep.toml", TOML), (".npm-run-mcp.json", NPM_RUN)], ids=["toml", "json"]
)
def test_settings_saved_on_windows_read_the_same(folder, name, text, encoding):
    clean = folder.scripts("test").write({name: text}).load()
    assert folder.write({name: text.replace("\n", "\r\n").encode(encoding)}).load() == clean


@pytest.mark.parametrize(
    ("name", "text"), [("jobkeep.toml", "include = []\n#"), (".npm-run-mcp.json", '{"include":[]}')]
)
def test_the_size_limit(folder, name, text):
    assert folder.write({name: text.ljust(limits.SETTINGS_BYTES)}).load().restricted
    with open(folder.path / name, "ab") as file:
        file.truncate(1 << 36)
    with pytest.raises(Refused, match="the limit is 4,194,304"):
        folder.load()


KEYS = "include scripts commands outputdir command inputSchema properties type enum items required a _ mode"
values = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "a", "array", "string", "\0", "\udc80"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    document=values | values.map(lambda flag: {"scripts": {"a": {"inputSchema": {"properties": {"x": flag}}}}}),
    value=values,
)
def test_any_document_loads_or_is_refused(folder, document, value):
    folder.scripts("a").write({".npm-run-mcp.json": json.dumps(document)})
    try:
        for script in folder.load().scripts:
            for name, schema in script.flag_schemas.items():
                json.dumps(schema, ensure_ascii=False).encode()
                assert ("items" in schema) == (schema["type"] == "array")
                script.spec([], {name: value}).command.encode()
    except Refused as refusal:
        assert str(refusal).encode()
