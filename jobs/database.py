"""The state folder and its SQLite file: making, checking and migrating them."""

import fcntl
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiosqlite
import anyio

from .errors import Refused, explain

_MIGRATIONS = Path(__file__).parent.parent / "migrations"
_BUSY_SECONDS = 20

Parameters = Sequence[Any] | dict[str, Any]


def state_folder(given: str | None) -> str:
    if folder := given or os.environ.get("JOBKEEP_STATE_DIR"):
        return os.path.abspath(os.path.expanduser(folder))
    import platformdirs

    return platformdirs.user_state_dir("jobkeep")


def prepare_state_folder(folder: str) -> None:
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
        if status.st_uid != os.geteuid():
            raise Refused(
                f"The state folder {folder} belongs to another user. Name your own with --state-dir."
            )
        if status.st_mode & 0o077:
            os.chmod(folder, stat.S_IMODE(status.st_mode) & 0o700)
        os.makedirs(f"{folder}/jobs", 0o700, exist_ok=True)
    except OSError as error:
        raise Refused(f"Cannot use the state folder {folder}: {explain(error)}") from None


class Database:
    """Opens on first use. Each statement is its own transaction, so concurrent calls can share the connection."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = f"{folder}/jobs.db"
        self._connection: aiosqlite.Connection | None = None
        self._opening = anyio.Lock()
        self._inode = 0
        # Read now: the package may be upgraded or deleted before they are needed.
        self._migrations = [path.read_text() for path in sorted(_MIGRATIONS.glob("*.sql"))]

    @property
    def was_deleted(self) -> bool:
        try:
            return bool(self._connection) and os.stat(self._path).st_ino != self._inode
        except OSError:
            return True

    async def ensure_open(self) -> None:
        if not self._connection:
            with self._explained():
                await self._open()

    async def query(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self._explained():
            connection = self._connection or await self._open()
            return list(await connection.execute_fetchall(sql, parameters))

    async def execute_each(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self._explained():
            connection = self._connection or await self._open()
            await connection.executemany(sql, rows)

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def _open(self) -> aiosqlite.Connection:
        with anyio.CancelScope(shield=True):
            async with self._opening:
                if not self._connection:
                    self._connection = await aiosqlite.Connection(self._connect, iter_chunk_size=64)
        assert self._connection
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        """Runs in the connection's own thread."""
        prepare_state_folder(self._folder)
        # Switching a fresh file to WAL fails, despite the busy timeout, when two processes try at once.
        with open(f"{self._folder}/setup.lock", "w") as lock:
            connection = None
            try:
                if not os.path.exists(self._path):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if not os.path.exists(self._path):
                        os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
                connection = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None)
                if self._version(connection) < len(self._migrations):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    self._migrate(connection)
                connection.execute("PRAGMA synchronous = NORMAL")
                self._inode = os.stat(self._path).st_ino
            except BaseException:
                if connection:
                    connection.close()
                raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise Refused(
                f"{self._path} is from a newer jobkeep (format version {version}; this one reads up to "
                f"{len(self._migrations)}), and was left untouched. Upgrade jobkeep, or use another --state-dir."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if pending := self._migrations[self._version(connection) :]:
            connection.execute("PRAGMA journal_mode = WAL")
            steps = ["BEGIN IMMEDIATE", *pending, f"PRAGMA user_version = {len(self._migrations)}", "COMMIT"]
            connection.executescript(";\n".join(steps))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Refused(f"Cannot use the state folder {self._folder}: {explain(error)}") from None
        except UnicodeEncodeError as error:
            raise Refused(f"{error.object[:200]!r} is not valid Unicode.") from None
        except sqlite3.DatabaseError as error:
            raise Refused(f"Cannot use the job table {self._path}: {error}. {_remedy(error)}") from None


def _remedy(error: sqlite3.DatabaseError) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return "It is corrupt, and was left as it is. Move it aside to start a new one; the logs stay in jobs/."
        case sqlite3.SQLITE_BUSY:
            return "Another jobkeep, perhaps a stopped one, is holding it. Try again."
        case sqlite3.SQLITE_FULL:
            return "Free some disk space, then try again. Running jobs go on."
        case _:
            return "Check that the disk has space, that the folder is writable, and the limit on open files."
