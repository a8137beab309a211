"""Lines on either side of any place in a log, for a view that scrolls. Run it in a thread."""

from dataclasses import dataclass
from typing import NamedTuple

from .excerpt import Line, fit
from .log import START, Log, Position, moved
from .search import Pattern
from .stream import Piece

_LINES = 300
_LINE_CHARS = 2000
_CHARS = 100_000
_RAW_BYTES = 4 << 20
_SEARCHED_BYTES = 32 << 20
"""Of each stream. A longer search takes several calls, so that it can show how far it is, and be given up."""


class Row(NamedTuple):
    stream: int
    start: int
    end: int
    text: str
    match: tuple[int, int] | None


@dataclass(slots=True)
class Window:
    rows: list[Row]
    start: Position
    end: Position
    """Before any line that is still being written: the next window has that row again, with what was added."""
    at_end: bool


def read(log: Log, position: Position, pattern: Pattern | None, *, backward: bool, growing: bool) -> Window:
    """The lines before or after `position`; with a pattern, those that match."""
    position = min(position[0], log.end[0]), min(position[1], log.end[1])
    reached = _search_limit(log, position, backward) if pattern else START if backward else log.end
    span = (reached, position) if backward else (position, reached)
    lines = pattern.matching_lines if pattern else Log.lines
    rows: list[Row] = []
    chars = raw_bytes = 0
    last = position
    for piece in lines(log, *span, backward=backward):
        rows.append(_row(piece, pattern))
        last = moved(last, piece.stream, piece.start if backward else piece.end)
        chars, raw_bytes = chars + len(rows[-1].text), raw_bytes + len(piece.data)
        if len(rows) == _LINES or chars > _CHARS or raw_bytes > _RAW_BYTES:
            reached = last
            break
    start, end = (reached, position) if backward else (position, reached)
    at_end = end == log.end
    for number, stream in enumerate(log.streams):
        if growing and end[number] == log.end[number]:
            end = moved(end, number, max(start[number], stream.line_start(end[number])))
    return Window(rows[::-1] if backward else rows, start, end, at_end)


def position_at(log: Log, stream: int, offset: int) -> Position:
    """A place between lines, at or just before that byte of one stream."""
    offset = log.streams[stream].line_start(offset) if offset < log.end[stream] else log.end[stream]
    return log.position_after(Piece(stream, offset, offset, b""))


def _search_limit(log: Log, position: Position, backward: bool) -> Position:
    limits = [START if backward else log.end]
    for stream, at in enumerate(position):
        offset = at - _SEARCHED_BYTES if backward else at + _SEARCHED_BYTES
        for start, end in log.streams[stream].gaps:
            if start < offset < end:
                offset = start if backward else end
        if 0 < offset < log.end[stream]:
            limits.append(position_at(log, stream, offset))
    nearest, not_past = (max, min) if backward else (min, max)
    limit = nearest(limits, key=sum)
    return not_past(limit[0], position[0]), not_past(limit[1], position[1])


def _row(piece: Piece, pattern: Pattern | None) -> Row:
    line = Line.of(piece)
    if pattern and (span := pattern.find(line.text)):
        line.focus = span[0]
    text = (fit([line], _LINE_CHARS)[0] if len(line.text) > _LINE_CHARS else line.text).removesuffix("\n")
    return Row(piece.stream, piece.start, piece.end, text, pattern.find(text) if pattern else None)
