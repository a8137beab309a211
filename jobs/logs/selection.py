"""Choosing from raw output, with no budget: where its last lines start, and the lines that match."""

from collections import deque
from itertools import islice
from typing import TYPE_CHECKING

from .log import START, Log, Position, moved
from .stream import Piece

if TYPE_CHECKING:
    from .search import Pattern

_LONGEST_HELD = 16 << 20


def start_of_last(log: Log, count: int, pattern: "Pattern | None") -> Position:
    """Where the last `count` lines begin; with a pattern, the last `count` that match."""
    if not count:
        return log.end
    if pattern:
        if earliest := deque(islice(pattern.matching_lines(log, START, backward=True), count), maxlen=1):
            return moved(log.position_after(earliest[0]), earliest[0].stream, earliest[0].start)
        return log.streams[0].line_start(log.end[0]), log.streams[1].line_start(log.end[1])
    start = log.end
    for stream, begin, end, data in log.runs(START, backward=True):
        unfinished = bool(data) and end == log.end[stream] and not data.endswith(b"\n")
        lines = data.count(b"\n") + unfinished
        if not count and (unfinished or not data):
            break
        if lines > count:
            before = data.rsplit(b"\n", count + 1 - unfinished)[0]
            return moved(start, stream, begin + len(before) + 1)
        start, count = moved(start, stream, begin), count - lines
    return start


class Sieve:
    """Passes on the lines that match, however the output is cut into pieces."""

    def __init__(self, pattern: "Pattern") -> None:
        self._pattern = pattern
        self._unfinished = [bytearray(), bytearray()]

    def feed(self, piece: Piece) -> bytes:
        """A gap ends a line, as the end of the output does."""
        held, whole = self._unfinished[piece.stream], piece.data.rfind(b"\n") + 1
        if not whole and piece.data and len(held) < _LONGEST_HELD:
            held += piece.data
            return b""
        self._unfinished[piece.stream] = bytearray(piece.data[whole:])
        return self._pattern.keep_matching(bytes(held) + piece.data[:whole])

    def finish(self, stream: int) -> bytes:
        return self.feed(Piece(stream, 0, 0, b""))
