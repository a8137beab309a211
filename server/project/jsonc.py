"""JSON with comments and trailing commas."""

import re

import pyjson5

from ...jobs.errors import Refused


def parse_jsonc(path: str, text: str) -> object:
    try:
        return pyjson5.decode(text, maxdepth=64)
    except pyjson5.Json5DecoderException as error:
        message = error.message or "unreadable"
        near = re.search(r" near (\d+)", message)
        line = text.count("\n", 0, max(int(near[1]) - 1, 0) if near else 0) + 1
        cause = re.sub(r" near \d+|b(?=')", "", message)
        cause = re.sub(r"U\+([0-9a-f]{4,6})", lambda code: repr(chr(int(code[1], 16))), cause)
        raise Refused(f"{path}, line {line}: this is not valid JSON: {cause}.") from None
