"""The keeper's event loop. asyncio would triple its memory."""

import selectors
import time
from collections.abc import Callable

Callback = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._timers: dict[Callback, float] = {}

    def on_readable(self, fd: int, callback: Callback) -> None:
        self._selector.register(fd, selectors.EVENT_READ, callback)

    def on_writable(self, fd: int, callback: Callback) -> None:
        self._selector.register(fd, selectors.EVENT_WRITE, callback)

    def forget(self, fd: int) -> None:
        if fd in self._selector.get_map():
            self._selector.unregister(fd)

    def after(self, seconds: float, callback: Callback) -> None:
        """Each callback has one timer, which this sets anew."""
        self._timers[callback] = time.monotonic() + seconds

    def cancel(self, callback: Callback) -> None:
        self._timers.pop(callback, None)

    def turn(self) -> None:
        timeout = min(min(self._timers.values()) - time.monotonic(), 86400) if self._timers else None
        for key, _ in self._selector.select(timeout):
            # An earlier callback of this turn may have closed the descriptor.
            if self._selector.get_map().get(key.fd) is key:
                key.data()
        if self._timers:
            now = time.monotonic()
            for callback in list(self._timers):
                if self._timers.get(callback, now + 1) <= now:
                    del self._timers[callback]
                    callback()
