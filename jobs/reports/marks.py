"""The lines that wake each parser. All are found in two searches, so one more tool costs almost nothing.

A mark must be narrow: each line that has one is read by Python, a hundred times slower than noise.
"""

import re
from functools import cache
from typing import NamedTuple


class Marks(NamedTuple):
    # How the line starts, after any indentation. Each begins with one character, or one escape.
    start: tuple[str, ...] = ()
    # The ends of file names, and what follows their `:line:column`.
    position: tuple[tuple[str, ...], str] | None = None
    # What follows any colon. Each pattern begins with a space, or with the seconds of a time of day.
    colon: tuple[str, ...] = ()


# Keys name a module of tools/ and its class.
PARSERS = {
    "tsc.Tsc": Marks(
        start=(r"error TS\d",),
        position=(("",), r" - (?:error|warning) TS\d"),
        colon=(
            r" (?:error|warning) TS\d",
            r"\d\d(?:[^\w\n]{1,3}[AP]M)?(?:\]| -) "
            r"(?:Starting compilation in|File change detected\. S|Found \d+ errors?\. W)",
        ),
    ),
}

# Runners that put a label before each line, and the line by which each is known.
_LABELS = {
    "pnpm": r"[^\s:]++ [^\s$]+:(?: |$)",
    "turbo": r"[^\s:]++:\S+:(?: |$)",
}
_ANNOUNCEMENTS = Marks(
    start=(r"Scope: (?:all )?\d+ (?:of \d+ )?workspace projects", r"• Packages in scope: ", r"• turbo \d")
)
_PNPM_TASK = r"[\w.@/-]++ [\w:.-]++\$ "
# concurrently and `yarn workspaces foreach` announce nothing.
_BRACKETED = r"\[(?:\d{1,2}|[A-Za-z@][\w@/:. -]{0,40}+)\]:?(?: |$)"


def possible_in(block: bytes) -> bool:
    """Every mark has a space or a quote, and one of a few letters."""
    return (b" " in block or b'"' in block) and any(letter in block for letter in b"eoFpPSIk\xe2")


@cache
def after_newline(runner: str) -> re.Pattern[bytes]:
    starts = _starts(*PARSERS.values(), _ANNOUNCEMENTS)
    if runner:
        return _compile(rf"(?m)\n(?:{_LABELS[runner]}|{_BRACKETED}|) *+{starts}")
    return _compile(rf"(?m)\n(?:{_BRACKETED}|) *+{starts}")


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
        if (start and start.match(line)) or (within and within.search(line))
    ]


def runner_announced_by(line: bytes) -> str:
    if line.startswith(b"Scope: ") and b"workspace projects" in line:
        return "pnpm"
    return "turbo" if line.startswith(("• Packages in scope: ".encode(), "• turbo ".encode())) else ""


def label_of(line: bytes, runner: str) -> bytes:
    found = _label(runner).match(line) if runner or line.startswith(b"[") else None
    return found[0] if found else b""


def folder_of(label: bytes, runner: str) -> str:
    """pnpm's labels start with the package's folder, unless that is too long and shown as `...end`."""
    has_folder = runner == "pnpm" and not label.startswith((b"[", b"..."))
    return label.partition(b" ")[0].decode(errors="replace") if has_folder else ""


@cache
def _label(runner: str) -> re.Pattern[bytes]:
    return _compile(f"{_LABELS[runner]}|{_BRACKETED}" if runner else _BRACKETED)


@cache
def _each_parser() -> list[tuple[str, re.Pattern[bytes] | None, re.Pattern[bytes] | None]]:
    return [
        (
            name,
            _compile(" *+" + _starts(marks)) if marks.start else None,
            _compile(_insides(marks)) if marks.position or marks.colon else None,
        )
        for name, marks in PARSERS.items()
    ]


def _starts(*all_marks: Marks) -> str:
    """One alternative per first byte, behind a test of that byte: most lines fail in a single step."""
    by_first: dict[str, list[str]] = {}
    for marks in all_marks:
        for pattern in marks.start:
            length = 2 if pattern.startswith("\\") else 1
            by_first.setdefault(pattern[:length], []).append(pattern[length:])
    branches = (f"{first}(?:{'|'.join(rests)})" for first, rests in by_first.items())
    return f"(?:{'|'.join(branches)})"


def _insides(*all_marks: Marks) -> str:
    positions = [
        "(?:"
        + "|".join(rf"(?<={re.escape(end)}:\d)" for end in marks.position[0])
        + rf")[\d:]{{0,30}}(?:{marks.position[1]})"
        for marks in all_marks
        if marks.position
    ]
    branches = [pattern for marks in all_marks for pattern in marks.colon]
    if positions:
        # Looking behind is slow, so it waits until what follows has the shape of a position.
        branches.append(rf"\d(?=[\d:]{{0,30}}+(?:(?<=:) | - [ew]))(?:{'|'.join(positions)})")
    return f":(?:{'|'.join(branches)})"


def _compile(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())
