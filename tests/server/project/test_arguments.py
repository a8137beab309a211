"""Only the exact words arrive, under the real runners."""

import shlex

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from jobkeep.jobs.errors import Refused
from jobkeep.jobs.spec import JobSpec
from support.toolchain import NODE_MODULES

SHOW = """printf '<<'; for word; do printf '%s\\0' "$word"; done; printf '>>'\n"""
AWKWARD = [
    *[
        "--help",
        "-h",
        "--version",
        "-v",
        "--cwd",
        "x",
        "--silent",
        "--into",
        "--prefix=y",
        "-w",
        "-r",
        "--bun",
    ],
    *[
        "a b",
        "$(echo x)",
        "`echo x`",
        "$HOME",
        "--x=;",
        "",
        "a\nb",
        "\r",
        "\t",
        "*",
        "~",
        "?",
        "[a]",
        "{a,b}",
    ],
    *[
        "it's",
        'q"q',
        "a\\b",
        "a\\",
        "é😀",
        "#x",
        "!x",
        "a=b",
        "%x",
        "&",
        "|",
        ">f",
        "{{x}}",
        "$1",
        "$@",
        "\b",
    ],
]
characters = st.characters(codec="utf-8", exclude_characters="\0")
words = st.lists(st.sampled_from([*AWKWARD, "--"]) | st.text(characters, max_size=8), min_size=1, max_size=30)


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def arrived(output):
    return output.rpartition("<<")[2].rpartition(">>")[0].split("\0")[:-1]


@pytest.fixture
def folder(folder):
    return folder.write({"show.sh": SHOW})


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "yarn-berry", "bun"])
def test_package_managers_pass_the_exact_words(folder, manager):
    scripts = dict.fromkeys(["show", "--help", "install"], "sh show.sh")
    folder.write({"package.json": {"name": "x", "scripts": scripts}})
    tools = folder.path.parent / "bin"
    if manager == "yarn-berry":
        tools.mkdir()
        (tools / "yarn").symlink_to(NODE_MODULES / "yarn-berry" / "bin" / "yarn.js")
        folder.write({"yarn.lock": ""})
        folder.run(JobSpec("", "", ["yarn", "install", "--mode=skip-build"], str(folder.path)), tools)
    project = folder.load(pm=manager.removesuffix("-berry"))

    @quick(4)
    @given(words, st.sampled_from(list(scripts)))
    @example(AWKWARD, "show")
    @example(["--", *AWKWARD, "--"], "show")
    @example(["--", "a"], "--help")
    @example([], "--help")
    def check(args, name):
        output = folder.run(project.find(name).spec(args, {}), tools)
        assert "<<" in output
        assert arrived(output) == args

    check()


def test_yarn_is_not_given_words_that_it_would_act_on(folder):
    script = folder.scripts("test").load(pm="yarn").find("test")
    with pytest.raises(Refused, match="Yarn would take '--use-yarnrc'"):
        script.spec(["--use-yarnrc", "other"], {})


@pytest.mark.parametrize(
    "command",
    ["sh show.sh", "true && sh show.sh 2>&1\n", "# it's a note\nA=1 sh 'show.sh'", 'sh show.sh "$@" | cat'],
)
def test_configured_commands_pass_the_exact_words(folder, command):
    script = folder.write({"jobkeep.toml": f"[scripts.-show]\ncommand = '''{command}\n'''"}).load().find("-show")

    @quick(25)
    @given(words)
    @example(AWKWARD)
    def check(args):
        spec = script.spec(args, {})
        assert arrived(folder.run(spec)) == args
        typed = JobSpec("", "", ["bash", "--norc", "-c", spec.command], spec.cwd)
        assert arrived(folder.run(typed)) == args

    check()


@pytest.mark.parametrize(
    "command", ["a;", "a &", "a # note", "a #", "a |", "a >", "a; B=1", "a &>log", "cat <<E\nx\nE", "a \\"]
)
def test_words_that_would_be_lost_or_run_are_refused(folder, command):
    script = folder.write({"package.json": {"scripts": {"x": command}}}).load().find("x")
    assert script.spec([], {}).argv == ["npm", "run", "x"]
    with pytest.raises(Refused, match="cannot take arguments"):
        script.spec(["date"], {})


@pytest.mark.parametrize("command", ["find . -exec a {} \\;", "a '#;'", "a#b", "a >log", "a <<<x", "a $#"])
def test_operators_that_are_not_last_do_not_stop_words(folder, command):
    script = folder.write({"package.json": {"scripts": {"x": command}}}).load().find("x")
    assert script.spec(["y"], {}).command == "npm run x -- y"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["a\0"], "NUL"),
        (["\ud800"], "surrogate"),
        (["a"] * 10_001, "too large"),
        (["é" * 60_000], "too large"),
    ],
)
def test_words_that_no_program_can_take_are_refused(folder, args, cause):
    with pytest.raises(Refused, match=cause):
        folder.scripts("x").load().find("x").spec(args, {})


JUSTFILE = """
pasted *words:
    @sh show.sh {{words}}
[positional-arguments]
positional *words:
    @sh show.sh "$@"
exported $one:
    @sh show.sh "$one"
quoted one:
    @sh show.sh {{ quote(one) }}
quoted-twice one:
    @sh show.sh "{{quote(one)}}"
handed one: (pasted one)
defaulted $one two=one:
    @sh show.sh {{two}}
[arg("level", long)]
optional level="1":
    @sh show.sh {{level}}
other:
    touch ran
"""


def test_just_passes_the_exact_words_or_refuses(folder):
    project = folder.write({"justfile": JUSTFILE}).load()

    @quick(30)
    @given(words)
    @example(AWKWARD)
    @example(["--", "other"])
    @example(["--list", "a=b", "../x", "a::b"])
    @example(["a=b"])
    def check(args):
        assert arrived(folder.run(project.find("positional").spec(args, {}))) == args
        for name in ("exported", "quoted"):
            assert arrived(folder.run(project.find(name).spec(args[:1], {}))) == args[:1]
        for word in args[:3]:
            try:
                spec = project.find("pasted").spec([word], {})
            except Refused:
                continue
            assert arrived(folder.run(spec)) == [word]

    check()


@pytest.mark.parametrize("name", ["pasted", "quoted-twice", "handed", "defaulted"])
def test_just_is_given_no_shell_code_to_paste(folder, name):
    script = folder.write({"justfile": JUSTFILE}).load().find(name)
    assert "src/a.py" in arrived(folder.run(script.spec(["src/a.py"], {})))[0]
    with pytest.raises(Refused, match="pastes its arguments into shell code"):
        script.spec(["$(date)"], {})


def test_a_word_too_many_does_not_run_another_recipe(folder):
    project = folder.write({"justfile": JUSTFILE}).load()
    with pytest.raises(Refused, match="`quoted one`, and 2 arguments"):
        project.find("quoted").spec(["a", "other"], {})
    with pytest.raises(Refused, match="has no parameters"):
        project.find("other").spec(["other"], {})
    assert arrived(folder.run(project.find("optional").spec(["--level", "3"], {}))) == ["3"]
    with pytest.raises(AssertionError):
        folder.run(project.find("optional").spec(["other"], {}))
    assert not (folder.path / "ran").exists()


def test_make_passes_the_exact_value_or_refuses(folder):
    project = folder.write({"Makefile": 'show -n:\n\t@sh show.sh "$(V)" $(V)\n'}).load()
    plain = st.from_regex(r"[a-zé0-9_@%+=:,./-]{1,6}( [a-z-]{1,3})?", fullmatch=True)

    @quick(80)
    @given(plain | st.sampled_from(AWKWARD) | st.text(characters, max_size=4), st.sampled_from(["show", "-n"]))
    def check(value, name):
        try:
            spec = project.find(name).spec([f"V={value}"], {})
        except Refused:
            return
        assert arrived(folder.run(spec)) == [value, *value.split()]
        assert shlex.split(spec.command) == spec.argv

    check()
    assert project.find("show").spec(["V=-k fast", "ENV=prod"], {}).command == "make show 'V=-k fast' ENV=prod"


@pytest.mark.parametrize(
    "word",
    [
        *[
            "clean",
            "-f",
            "--eval=x",
            "",
            "V:=1",
            "V!=date",
            "V+=1",
            "V=$(shell date)",
            "V=a;b",
            "V= a",
            "V=a\n",
        ],
        *["SHELL=sh", ".SHELLFLAGS=-c", "MAKEFLAGS=n", "MAKE=x", "MAKEFILES=x", "BASH_ENV=x", "PATH=."],
    ],
)
def test_make_takes_only_plain_variables(folder, word):
    with pytest.raises(Refused):
        folder.write({"Makefile": "all:\n\ttrue\n"}).load().find("all").spec([word], {})
