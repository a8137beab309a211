"""A server's connection to one keeper."""

import socket
from collections import deque
from contextlib import suppress
from typing import Any, Self

import anyio

from . import protocol
from .protocol import Message


class Link:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection
        self._inbox = protocol.Inbox()
        self._messages: deque[Message] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def is_open(self) -> bool:
        try:
            return bool(self._connection.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    async def send(self, kind: str, **fields: Any) -> None:
        """If the keeper is gone, the next `receive` says so."""
        unsent = memoryview(protocol.encode(kind, **fields))
        with suppress(ConnectionError):
            while unsent:
                try:
                    unsent = unsent[self._connection.send(unsent) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._connection)

    async def receive(self, kind: str | None = None) -> Message | None:
        """The next message, or the next of one kind. None once the keeper is gone."""
        while True:
            while self._messages:
                message = self._messages.popleft()
                if kind in (None, message["type"]):
                    return message
            try:
                data = self._connection.recv(65536)
            except BlockingIOError:
                await anyio.wait_readable(self._connection)
                continue
            except ConnectionError:
                return None
            if not data:
                return None
            self._messages += self._inbox.feed(data)
