"""JSON with comments and trailing commas."""

import re

import rapidjson

from ...jobs.errors import Refused


def loads(text: str) -> object:
    """A ValueError begins with the line."""
    try:
        return rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS, allow_nan=False)
    except (ValueError, RecursionError) as error:
        found = re.match(r"Parse error at offset (\d+): (.*)", str(error))
        offset, cause = (int(found[1]), found[2]) if found else (0, "Too much nesting, or too long a number")
        if cause.startswith("Missing a name"):
            cause = "Expected a name in double quotes"
        line = text.encode(errors="replace").count(b"\n", 0, offset) + 1
        raise ValueError(f"line {line}: this is not valid JSON: {cause.rstrip('.!')}.") from None


def parse_jsonc(path: str, text: str) -> object:
    try:
        return loads(text)
    except ValueError as error:
        raise Refused(f"{path}, {error}") from None
