"""What servers and keepers say to each other: one JSON object a line, each with a `version` and a `type`.

A keeper may be older than the server that talks to it, so a released message never changes its meaning.

To a keeper                                  From a keeper
  start   what to run (the first message)      hello    job_id, pid, mark; or error
  kill    grace_seconds                        state    progress, record: on connecting, and on each change
  input   text, eof                            killed   survivors, forced: answers kill
  watch   sizes                                fed      sizes, or error: answers input
                                               output   the logs have grown past the watched sizes
"""

import json
from typing import Any

from .errors import Refused

VERSION = 1

Message = dict[str, Any]


def encode(kind: str, **fields: Any) -> bytes:
    return json.dumps({"version": VERSION, "type": kind, **fields}).encode() + b"\n"


def decode(data: bytes) -> Message:
    message: Message = json.loads(data)
    if message["version"] > VERSION:
        raise Refused("This job belongs to a newer jobkeep. Upgrade jobkeep and restart its server.")
    return message


class Inbox:
    """Gathers bytes from a stream into messages."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        self._unfinished += data
        if b"\n" not in data:
            return []
        *lines, self._unfinished = self._unfinished.split(b"\n")
        return [decode(bytes(line)) for line in lines]
