"""A script: as its source wrote it (`Found`), and as a caller may run it (`Script`)."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...jobs import limits
from ...jobs.errors import Refused
from ...jobs.spec import JobSpec
from .flags import Flag, flag_words

_QUALIFIERS = {"justfile": "just:", "Makefile": "make:"}


class Runner(Protocol):
    def invoke(self, found: "Found", words: list[str]) -> tuple[list[str], str]:
        """The argv that gives the script exactly these words, and the command as a person would type it.

        Refused where a word could not arrive unchanged.
        """


class Package(NamedTuple):
    label: str
    """What stands before the slash in the names of its scripts."""
    path: str
    """From the project's root."""
    name: str


class Found(NamedTuple):
    name: str
    """The name that its own runner knows."""
    source: str
    command: str
    cwd: str
    runner: Runner
    description: str = ""
    args_description: str = ""
    takes_args: bool = True
    package: Package | None = None

    @property
    def full_name(self) -> str:
        """The name that it goes by when an earlier source has taken its short one."""
        if self.package:
            return f"{self.package.path}/{self.name}"
        return _QUALIFIERS.get(self.source, "") + self.name


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    job_name: str
    tool_name: str
    """Empty past `max_tools`."""
    source: str
    """`package.json`, `settings`, `Makefile` or `justfile`."""
    command: str
    cwd: str
    description: str
    args_description: str
    mode: str
    server_like: bool
    """Whether a call with no mode means `start` with `until: "ready"`."""
    ready: str
    timeout_seconds: float
    env: dict[str, str]
    queue: str
    args_parameter: str
    """Empty where arguments are not accepted."""
    log_folder: str
    flags: tuple[Flag, ...]
    found: Found

    @property
    def flag_schemas(self) -> dict[str, dict[str, Any]]:
        return {flag.parameter: flag.schema() for flag in self.flags}

    @property
    def required_flags(self) -> list[str]:
        return [flag.parameter for flag in self.flags if flag.required]

    def spec(self, args: list[str], flags: dict[str, Any]) -> JobSpec:
        if args and not self.args_parameter:
            raise Refused(self._why_no_args())
        words = [*flag_words(self.flags, flags, dashes=bool(self.args_parameter)), *args]
        limits.check("The list of arguments", len(words), limits.ARGUMENTS, "words")
        text = " ".join(words)
        encoded = text.encode(errors="replace")
        limits.check("The list of arguments", len(encoded), limits.COMMAND_BYTES)
        if "\0" in text or encoded.decode() != text:
            raise Refused("An argument cannot hold NUL or half a surrogate pair.")
        argv, command = self.found.runner.invoke(self.found, words)
        return JobSpec(
            name=self.job_name,
            script=self.name,
            command=command,
            argv=argv,
            cwd=self.cwd,
            env=dict(self.env),
            timeout_seconds=self.timeout_seconds,
            ready=self.ready,
            queue=self.queue,
            log_folder=self.log_folder,
        )

    def _why_no_args(self) -> str:
        if not self.found.takes_args:
            return f"{self.name!r} takes no arguments: its recipe has no parameters."
        setting = "`additionalArgs: true`" if self.log_folder else "`args = true`"
        return f"The settings allow no arguments to {self.name!r}. {setting} for that script allows them."
