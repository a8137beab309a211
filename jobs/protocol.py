"""What servers and keepers say to each other: one JSON object a line, each with a `version` and a `type`.

A keeper may be older than the server that talks to it, so a released message never changes its meaning.

To a keeper                                  From a keeper
  claim    a row may soon name this keeper     hello    job_id, pid, mark; or errno
  release  no row will, after all              state    progress, record: on connecting, and on each change
  start    what to run                         killed   survivors, forced: answers kill
  kill     grace_seconds                       fed      sizes, or error: answers input
  input    text, eof                           output   the logs have grown past the watched sizes
  watch    sizes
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
