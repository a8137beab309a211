"""A statement's result as JSON values, within a budget of characters."""

import contextlib
import json
import math
from collections.abc import Callable
from typing import Any

from psycopg import postgres
from psycopg.adapt import AdaptersMap, Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult
from psycopg.types.string import TextLoader

_FRAME_CHARS = 300  # the field names, the counts and the note
_NUMBERS = {"int2", "int4", "int8", "oid", "float4", "float8"}
_EXACT_INTEGERS = 2**53  # past it, hosts written in JavaScript round
_MASK_MARGIN = 1000  # a value is masked before it is cut, so that no half of a password is left


class Table:
    """Keeps the first rows that fit, and counts them all."""

    def __init__(self, max_chars: int, masked: Callable[[str], str]) -> None:
        self._masked = masked
        self._room = max_chars - _FRAME_CHARS
        self._columns: list[str] | None = None
        self._columns_left_out = 0
        self._value_chars = 0
        self._values_cut = False
        self._rows: list[list[Any]] = []
        self._returned = 0
        self._tag = ""
        self._changed: int | None = None

        adapters = AdaptersMap(postgres.adapters)
        for known in postgres.types:
            adapters.register_loader(known.oid, TextLoader)
        self._arrays = Transformer(adapters)

    def add(self, result: PGresult) -> None:
        if self._columns is None:
            self._columns = self._name_columns(result)
        if not result.ntuples:
            self._tag = (result.command_status or b"").decode()
            self._changed = result.command_tuples
            return
        self._returned += 1
        if self._room > 0:
            row = [self._cell(result, column) for column in range(len(self._columns))]
            self._room -= _size(row)
            if self._room >= 0:
                self._rows.append(row)

    def reply(self) -> dict[str, Any]:
        notes = []
        if len(self._rows) < self._returned:
            notes.append(f"Showing the first {len(self._rows):,} of {self._returned:,} rows.")
        if self._columns_left_out:
            notes.append(f"The last {self._columns_left_out:,} columns are left out.")
        if self._values_cut:
            notes.append("Values that end in … are cut.")
        reply = {
            "command": self._tag.rstrip("0123456789 "),
            "columns": self._columns,
            "rows": self._rows,
            "row_count": self._returned if self._changed is None else self._changed,
        }
        return reply | ({"note": " ".join([*notes, "Narrow the query to see the rest."])} if notes else {})

    def _name_columns(self, result: PGresult) -> list[str]:
        names: list[str] = []
        for column in range(result.nfields):
            name = self._masked((result.fname(column) or b"").decode(errors="replace"))
            # Leave room for one row of short values.
            if self._room - _size(name) < 48 * (column + 1):
                break
            self._room -= _size(name)
            names.append(name)
        self._columns_left_out = result.nfields - len(names)
        self._value_chars = (self._room - 4) // max(len(names), 1)
        return names

    def _cell(self, result: PGresult, column: int) -> Any:
        raw = result.get_value(0, column)
        if raw is None:
            return None
        limit = self._value_chars
        text = self._masked(raw[: 4 * limit + _MASK_MARGIN].decode(errors="replace"))
        if len(text) <= limit:
            value = self._typed(text, result.ftype(column))
            if _size(value) <= limit:
                return value
        self._values_cut = True
        text = text[:limit]
        while _size(text + "…") > limit:
            text = text[: len(text) * 9 // 10]
        return text + "…"

    def _typed(self, text: str, oid: int) -> Any:
        """A JSON value where that loses nothing, else the text that PostgreSQL printed."""
        known = postgres.types.get(oid)
        if known is None:
            return text
        if oid == known.array_oid:
            items = self._arrays.get_loader(oid, Format.TEXT).load(text.encode())
            return self._typed_items(items, known.oid)
        if known.name == "bool":
            return text == "t"
        if known.name in _NUMBERS or known.name in ("json", "jsonb"):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(text, parse_int=_integer, parse_float=_real, parse_constant=str)
                json.dumps(value, ensure_ascii=False).encode()  # json lets half a surrogate pair through
                return value
        return text

    def _typed_items(self, items: Any, oid: int) -> Any:
        if isinstance(items, list):
            return [self._typed_items(item, oid) for item in items]
        return None if items is None else self._typed(items, oid)


def _integer(text: str) -> int | str:
    return int(text) if abs(int(text)) <= _EXACT_INTEGERS else text


def _real(text: str) -> float | str:
    return float(text) if math.isfinite(float(text)) else text


def _size(value: object) -> int:
    """Its length as an item of a JSON list."""
    return len(json.dumps(value, ensure_ascii=False)) + 2
