"""Sets one value in the text of a TOML file."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


def load(text: str) -> Any:
    return tomllib.loads(text, parse_float=str)  # nan would differ from itself


def put(text: str, keys: list[str], value: Any) -> str:
    *path, key = keys
    table: Any = (document := tomlkit.parse(text))
    if isinstance(value, dict) and not isinstance(table.get(path[0]), InlineTable):
        # At the end: beside its siblings, tomlkit would part the next table from the comment above it.
        gap = "" if not text.strip() or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
        ordered = {"command": value["command"], "args": value["args"], **value}
        return f"{text}{gap}[{'.'.join(keys)}]\n{tomlkit.dumps(ordered)}"

    for name in path:
        table = table[name]
    if isinstance(value, list) and key in table:
        _assign_items(table[key], value)
    else:
        table[key] = value
    return tomlkit.dumps(document)


def _assign_items(array: list[Any], items: list[Any]) -> None:
    """Item by item, which keeps the comments between them."""
    while len(array) > len(items):
        del array[0]
    while len(array) < len(items):
        array.append(items[len(array)])
    for index, item in enumerate(items):
        if array[index] != item:
            array[index] = item
