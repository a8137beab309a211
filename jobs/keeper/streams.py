"""The keeper's ends of a job's stdin, stdout and stderr."""

import fcntl
import os
import struct
import termios
from collections.abc import Callable
from functools import partial

from .. import limits
from .capture import Capture
from .loop import Loop

_READ_BYTES = 65536
_READS_PER_TURN = 16  # then the other stream, orders and timers get their turn
_TERMINAL_SIZE = struct.pack("HHHH", 50, 200, 0, 0)
_END_OF_FILE_KEY = b"\x04"
_LINE_ENDERS = (b"\n", b"\r", b"\x03", _END_OF_FILE_KEY)


class Streams:
    def __init__(self, loop: Loop, capture: Capture, changed: Callable[[], None]) -> None:
        self._loop, self._capture, self._changed = loop, capture, changed
        self._outputs: dict[int, int] = {}
        self._input: int | None = None
        self._unsent = bytearray()
        self._closing = self._is_terminal = self._mid_line = False

    def open(self, *, tty: bool, hold_stdin: bool) -> tuple[int, int, int]:
        """Gives the job's ends, for the caller to close."""
        self._is_terminal = tty
        if tty:
            master, terminal = os.openpty()
            fcntl.ioctl(master, termios.TIOCSWINSZ, _TERMINAL_SIZE)
            self._input = os.dup(master)
            self._read_from(master, 0)
            return terminal, terminal, terminal
        if hold_stdin:
            stdin, self._input = os.pipe()
            os.set_blocking(self._input, False)
        else:
            stdin = os.open(os.devnull, os.O_RDONLY)
        (our_stdout, stdout), (our_stderr, stderr) = os.pipe(), os.pipe()
        self._read_from(our_stdout, 0)
        self._read_from(our_stderr, 1)
        return stdin, stdout, stderr

    @property
    def exhausted(self) -> bool:
        return not self._outputs

    def drain(self) -> None:
        """Stores all that has been printed so far."""
        for fd in list(self._outputs):
            self._pump(fd)
        self._capture.flush()

    def send(self, data: bytes, *, eof: bool) -> str:
        """Queues input. Gives the reason if it cannot."""
        if self._input is None or self._closing:
            return "its stdin is closed"
        if len(self._unsent) + len(data) > 4 * limits.INPUT_BYTES:
            return f"it has not yet read {len(self._unsent):,} bytes of earlier input"
        self._unsent += data
        self._mid_line = not data.endswith(_LINE_ENDERS) if data else self._mid_line
        if eof and self._is_terminal:
            self._unsent += _END_OF_FILE_KEY * (1 + self._mid_line)  # the first only hands over the line
            self._mid_line = False
        self._closing = eof and not self._is_terminal
        self._write(self._input)
        return ""

    def _read_from(self, fd: int, stream: int) -> None:
        os.set_blocking(fd, False)
        self._outputs[fd] = stream
        self._loop.on_readable(fd, partial(self._on_output, fd))

    def _on_output(self, fd: int) -> None:
        self._pump(fd, until_short=True)
        self._changed()

    def _pump(self, fd: int, *, until_short: bool = False) -> None:
        for _ in range(_READS_PER_TURN):
            try:
                chunk = os.read(fd, _READ_BYTES)
            except BlockingIOError:
                return
            except OSError:
                chunk = b""  # how a terminal says that its other end is closed
            if not chunk:
                self._loop.forget(fd)
                del self._outputs[fd]
                os.close(fd)
                return
            self._capture.feed(self._outputs[fd], chunk)
            if until_short and len(chunk) < 4096:
                return

    def _write(self, fd: int) -> None:
        self._loop.forget(fd)
        try:
            while self._unsent:
                del self._unsent[: os.write(fd, self._unsent)]
        except BlockingIOError:
            self._loop.on_writable(fd, partial(self._write, fd))
            return
        except OSError:
            self._unsent.clear()
            self._closing = True
        if self._closing:
            os.close(fd)
            self._input = None


def take_terminal() -> None:
    """Run in the job before exec: its stdin becomes its controlling terminal, so that Ctrl-C works."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
