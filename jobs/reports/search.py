"""Finds the marks of all parsers. Nothing is compiled before it is needed."""

import re
from functools import cache
from typing import TYPE_CHECKING

from .labels import ANNOUNCEMENTS, BRACKETED, LABELS
from .marks import PARSERS, Marks

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator


def possible_in(block: bytes) -> bool:
    """Every mark has one of these bytes, and a byte is found at the speed of memory."""
    return any(byte in block for byte in b' :"<')


def any_in(lines: bytes, runner: str) -> bool:
    return _automaton(runner).isinstance_python(lines.decode(errors="replace"))


@cache
def _automaton(runner: str) -> "SchemaValidator":
    """All marks for Rust's regex engine, which comes with pydantic.

    It cannot say where a match is, but its time is per byte, while `re` pays for each line and colon.
    """
    from pydantic_core import SchemaValidator, core_schema

    patterns = ["^" + _labelled_starts(runner)]
    for marks in PARSERS.values():
        patterns += [f":{rest}" for rest in marks.colon]
        for files, between in ((marks.position, r":\d[\d:]*"), (marks.after_file, ":")):
            if files:
                patterns.append(f"(?:{'|'.join(files[0])}){between}(?:{files[1]})")
    pattern = "|".join(patterns)
    # Classes of all Unicode and counted repeats make the automaton large. Matching more does no harm.
    for costly, cheap in (
        (r"\\d", "[0-9]"),
        (r"\\w", "[[:word:]]"),
        (r"\\s", "[[:space:]]"),
        (r"\\S", "[[:^space:]]"),
        (r"\{\d,\d\d+\}", "*"),
    ):
        pattern = re.sub(costly, cheap, pattern)
    return SchemaValidator(core_schema.str_schema(pattern=f"(?m){pattern}", regex_engine="rust-regex"))


@cache
def after_newline(runner: str) -> re.Pattern[bytes]:
    return _compile(r"(?m)\n" + _labelled_starts(runner))


def _labelled_starts(runner: str) -> str:
    starts = f" *+{_starts(*PARSERS.values(), Marks(start=tuple(ANNOUNCEMENTS.values())))}"
    if not runner:
        return f"(?:{BRACKETED}|){starts}"
    label, first_line = LABELS[runner]
    return f"(?:{label}{first_line}|(?:{label}: |{BRACKETED}|){starts})"


@cache
def inside() -> re.Pattern[bytes]:
    return _compile("(?m)" + _insides(*PARSERS.values()))


def parsers_for(line: bytes) -> list[str]:
    after = b"\n" + line
    if not (after_newline("").match(after) or inside().search(line)):
        return []
    return [
        name
        for name, start, within in _each_parser()
        if (start and start.match(after)) or (within and within.search(line))
    ]


@cache
def _each_parser() -> list[tuple[str, re.Pattern[bytes] | None, re.Pattern[bytes] | None]]:
    return [
        (
            name,
            _compile(r"\n *+" + _starts(marks)) if marks.start else None,
            _compile(_insides(marks)) if marks.position or marks.after_file or marks.colon else None,
        )
        for name, marks in PARSERS.items()
    ]


def _starts(*all_marks: Marks) -> str:
    """One alternative per first character, so that most lines fail early."""
    by_first: dict[str, list[str]] = {}
    for marks in all_marks:
        for pattern in marks.start:
            length = 2 if pattern.startswith("\\") else 1
            by_first.setdefault(pattern[:length], []).append(pattern[length:])
    branches = (f"{first}(?:{'|'.join(rests)})" for first, rests in by_first.items())
    return f"(?:{'|'.join(branches)})"


def _insides(*all_marks: Marks) -> str:
    positions = [
        "(?:" + "|".join(rf"(?<={end}:\d)" for end in marks.position[0]) + rf")[\d:]{{0,30}}(?:{marks.position[1]})"
        for marks in all_marks
        if marks.position
    ]
    branches = [pattern for marks in all_marks for pattern in marks.colon]
    for ends, rest in (marks.after_file for marks in all_marks if marks.after_file):
        branches += [f"(?<={end}:){rest}" for end in ends]
    if positions:
        # Looking behind is slow, so it waits until what follows has the shape of a position.
        branches.append(rf"\d(?=[\d:]{{0,30}}+(?:(?<=:) | - [ew]))(?:{'|'.join(positions)})")
    return f":(?:{'|'.join(branches)})"


def _compile(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())
