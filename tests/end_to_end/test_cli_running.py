"""The installed command: launching, waiting, exit codes and signals."""

import json
import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from support.sandbox import JOBKEEP, PYTHON
from support.waiting import accepts, eventually, free_port

WORDS = ["a b", "$(id)", "--x=;", "--", "*", ""]
SHOW_WORDS = "import json, sys; print(json.dumps(sys.argv[1:]))"


@contextmanager
def spawned(sandbox, *words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    with subprocess.Popen([JOBKEEP, *words], env=sandbox.env, cwd=sandbox.project, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_terminal(sandbox, *words):
    """Gives the process, the terminal's other end, and a function that reads up to some text."""
    ours, theirs = pty.openpty()
    sandbox.env["TERM"] = "xterm-256color"
    seen = bytearray()

    def read_until(text):
        while text not in seen:
            assert select.select([ours], [], [], 20)[0], bytes(seen)
            seen.extend(os.read(ours, 65536))
        return bytes(seen)

    try:
        with spawned(sandbox, *words, preexec_fn=lambda: os.login_tty(theirs)) as process:
            yield process, ours, read_until
    finally:
        os.close(ours)
        os.close(theirs)


def jobs(sandbox):
    return json.loads(sandbox.cli("ps", "--json").stdout)["jobs"]


def start(sandbox, line, *flags):
    started = sandbox.cli("start", *flags, "--", line)
    assert started.returncode == 0, started.stderr
    return started.stdout.strip()


def test_run_passes_on_both_streams_and_the_code(sandbox):
    with spawned(sandbox, "run", "--", r"printf 'a\0\377'; echo bad >&2; exit 7") as process:
        assert process.communicate(timeout=30) == (b"a\0\xff", b"bad\n")
    assert process.returncode == 7


def test_a_commands_words_arrive_exactly_in_the_current_folder(sandbox):
    sandbox.scripts()
    folder = sandbox.write("deep/show.py", f"{SHOW_WORDS}; open('here', 'w')").parent
    assert json.loads(sandbox.cli("run", "--", PYTHON, "show.py", *WORDS, cwd=folder).stdout) == WORDS
    assert (folder / "here").exists()


def test_a_script_takes_words_and_launch_options(sandbox):
    sandbox.write("show.py", f"import os; print(os.environ['WHO']); {SHOW_WORDS}")
    sandbox.scripts(show=f"{PYTHON} show.py")
    ran = sandbox.cli("run", "show", "--name", "mine", "--env", "WHO=a=b", "--", *WORDS)
    assert ran.stdout.splitlines()[-2:] == ["a=b", json.dumps(WORDS)]
    assert jobs(sandbox)[0]["name"] == "mine"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--timeout", "100ms", "--", "sleep 300"], 124, "timed_out"),
        (["--", "kill -USR1 $$"], 128 + signal.SIGUSR1, "SIGUSR1"),
        (["--until", "log:never", "--", "true"], 1, "Not ready"),
        (["--until", "exit", "--", "exit 3"], 3, "failed (3)"),
        (["echo", "hi"], 125, "jobkeep run -- echo hi"),
        (["test", "--watch"], 2, "go after --"),
        (["--timeout", "nan", "--", "true"], 2, "not a duration"),
    ],
)
def test_exit_codes(shared_sandbox, words, code, said):
    ran = shared_sandbox.cli("run", *words)
    assert (ran.returncode, ran.stdout) == (code, "")
    assert said in ran.stderr


def test_a_script_that_cannot_start_exits_127(sandbox):
    sandbox.scripts(build="true")
    ran = sandbox.cli("start", "build", env=sandbox.env | {"PATH": "/nowhere"})
    assert ran.returncode == 127
    assert "npm was not found" in ran.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_run_stops_a_server_and_shows_its_last_words(sandbox, number):
    line = "trap 'echo bye; exit 0' TERM; (cat; echo input closed) <&0 & sleep 0.1; echo up; wait"
    sandbox.write("jobkeep.toml", f'[scripts.dev]\ncommand = "{line}"')
    with spawned(sandbox, "run", "dev") as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(number)
        assert b"bye\n" in process.communicate(timeout=30)[0]
    assert process.returncode == 128 + number
    [job] = jobs(sandbox)
    assert (job["status"], sandbox.processes(job)) == ("killed", [])


async def test_ctrl_c_during_the_launch_leaves_no_job_running(sandbox):
    with spawned(sandbox, "run", "--", "sleep 300") as process:
        while not (sandbox.state / "jobs.db").exists():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    await eventually(lambda: not sandbox.processes())
    assert {job["status"] for job in jobs(sandbox)} <= {"killed"}


def test_a_second_ctrl_c_ends_the_grace(sandbox):
    with spawned(sandbox, "run", "--", "trap 'echo no' TERM; echo up; while :; do sleep 0.05; done") as process:
        for line in (b"up\n", b"no\n"):
            assert process.stdout.readline() == line
            process.send_signal(signal.SIGINT)
        assert b"ignored for 5 s" not in process.communicate(timeout=30)[1]
    assert (process.returncode, jobs(sandbox)[0]["signal"]) == (130, "SIGKILL")


def test_ctrl_c_is_heard_while_the_reader_is_stuck(sandbox):
    with spawned(sandbox, "run", "--", "seq 1000000; sleep 300") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert jobs(sandbox)[0]["status"] == "killed"


def test_a_closed_pipe_stops_run_quietly(sandbox):
    with spawned(sandbox, "run", "--", "while :; do echo y; sleep 0.01; done") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")
    assert jobs(sandbox)[0]["status"] == "killed"


def test_logs_f_detaches_on_ctrl_c_and_when_nobody_reads(sandbox):
    job = start(sandbox, "echo up; sleep 300")
    for leave, code in [(lambda p: p.send_signal(signal.SIGINT), 130), (lambda p: p.stdout.close(), 141)]:
        with spawned(sandbox, "logs", "-f", job) as process:
            assert process.stdout.readline() == b"up\n"
            leave(process)
            assert (process.wait(30), process.stderr.read()) == (code, b"")
    assert jobs(sandbox)[0]["status"] == "running"


def test_logs_f_greps_lines_that_come_in_pieces(sandbox):
    line = "printf 'hit 1\\nmiss\\nhi'; until [ -e go ]; do sleep 0.02; done; printf 't 2\\nmiss\\nhit 3'"
    with spawned(sandbox, "logs", "-f", "--grep", "^hit", start(sandbox, line)) as process:
        assert process.stdout.readline() == b"hit 1\n"
        sandbox.write("go", "")
        assert (process.stdout.read(), process.wait(30)) == (b"hit 2\nhit 3\n", 0)


def test_wait_draws_a_bar_on_a_terminal_and_ctrl_c_detaches(sandbox):
    line = "echo '[red]step'; [ ! -e slow ] || sleep 300"
    sandbox.cli("run", "--name", "build", "--", line)
    sandbox.write("slow", "")
    start(sandbox, line, "--name", "build")
    with on_terminal(sandbox, "wait", "build") as (process, terminal, read_until):
        assert b"usually" in read_until(b"[red]step")
        os.write(terminal, b"\x03")
        assert b"\x1b[?25h" in read_until(b"nothing was ended")  # the cursor is back
        assert process.wait(30) == 130
    assert jobs(sandbox)[0]["status"] == "running"


@pytest.mark.parametrize("flags", [[], ["--tty"]])
def test_a_prompt_is_answered_from_the_keyboard(sandbox, flags):
    line = "printf 'Name? '; read name; echo got-$name"
    with on_terminal(sandbox, "run", *flags, "--", line) as (process, terminal, read_until):
        read_until(b"Name? ")
        os.write(terminal, "é\n".encode())
        read_until("got-é".encode())
        assert process.wait(30) == 0


def test_wait_on_several(sandbox):
    bad = start(sandbox, "echo boom; exit 3", "--name", "bad")
    start(sandbox, "true", "--name", "next", "--after", "bad")
    start(sandbox, "sleep 300", "--name", "slow")
    both = sandbox.cli("wait", "bad", "next")
    assert both.returncode == 3
    assert f"bad ({bad}) failed (3)" in both.stdout
    assert "boom" in both.stdout
    first = sandbox.cli("wait", "slow", "next", "--any", "--json")
    assert first.returncode == 125
    assert [job["status"] for job in json.loads(first.stdout)["jobs"]] == ["running", "skipped"]
    assert sandbox.cli("wait", "slow", "--timeout", "0.1").returncode == 124
    assert jobs(sandbox)[0]["status"] == "running"


def test_a_server_is_started_reused_restarted_and_ended(sandbox):
    port = free_port()
    words = [
        "--name",
        "web",
        "--until",
        "ready",
        "--",
        PYTHON,
        "-m",
        "http.server",
        str(port),
        "-b",
        "127.0.0.1",
    ]
    ran = sandbox.cli("run", *words)
    assert (ran.returncode, accepts(port)) == (0, True)
    assert "Serving HTTP" in ran.stdout
    again = json.loads(sandbox.cli("start", "--json", *words).stdout)
    assert again["reused"]
    restarted = sandbox.cli("restart", "web", "--until", "ready")
    assert restarted.stdout.strip() != again["job_id"]
    assert f"http://127.0.0.1:{port}" in restarted.stderr
    killed = sandbox.cli("kill", "wbe", "web")
    assert (killed.returncode, accepts(port)) == (1, False)
    assert "Did you mean 'web'? `jobkeep ps` shows them." in killed.stderr
