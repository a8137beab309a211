"""The conversation with PostgreSQL. The server enforces the rollback: no SQL is parsed here."""

import contextlib
import math
import re
from collections.abc import Callable

import anyio
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGconn, PGresult

from ...jobs.errors import Refused

_CONNECT_SECONDS = 10
_CLEAN_UP_SECONDS = 3
_ERROR_CHARS = 2000

# COMMIT must first run this cursor, whose query fails, and PREPARE TRANSACTION refuses to go with one.
_BEGIN = "BEGIN; DECLARE jobkeep_no_commit CURSOR WITH HOLD FOR SELECT current_setting('no commit')"
_NO_TRANSACTION_CONTROL = (
    "The statement runs in a transaction that is always rolled back, and may not end it. Nothing was changed."
)
_MALFORMED = (
    "connection_string is malformed (it is not repeated here, as it may hold a password). "
    "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with @ / ? % and spaces in the password "
    "percent-encoded (@ is %40), and only parameters that libpq knows (no pgbouncer= or schema=)."
)

Connection = psycopg.AsyncConnection[tuple[object, ...]]


class Target:
    """A database to connect to, and its password to keep out of sight."""

    def __init__(self, connection_string: str) -> None:
        self._string = connection_string.strip()
        try:
            self._parts = {name: str(value) for name, value in conninfo_to_dict(self._string).items()}
        except (psycopg.Error, UnicodeError):
            raise Refused(_MALFORMED) from None
        if not self._parts or self._password_spilled():
            raise Refused(_MALFORMED)
        # Masking a short or stock password would garble ordinary words, and so give it away.
        passwords = {self._parts.get("password", ""), self._parts.get("sslpassword", "")}
        stock = {"postgres", "password", self._parts.get("user"), self._parts.get("dbname")}
        self._secrets = [password for password in passwords - stock if password and len(password) >= 8]

    def _password_spilled(self) -> bool:
        """Whether some of the password has slipped into a part that is looked up or quoted in errors."""
        others = [value for name, value in self._parts.items() if not name.endswith("password")]
        # libpq takes the first @ or / as the end of a URL's password. Only a password= may have a later @.
        url = re.sub(r"[?&]password=[^&]*", "", self._string)
        return bool(
            re.match(r"postgres(ql)?://([^@/]*@|[^@/]*:[^@/]*/).*@", url)
            or not re.fullmatch(r"[\d,]*", self._parts.get("port", ""))
            or any("password=" in value.lower() for value in others)
        )

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[masked]")
        return text

    async def connect(self) -> Connection:
        return await psycopg.AsyncConnection.connect(
            self._string,
            autocommit=True,
            prepare_threshold=None,  # a pooler may not keep prepared statements
            client_encoding="utf8",
            fallback_application_name="jobkeep",
            connect_timeout=self._parts.get("connect_timeout", _CONNECT_SECONDS),
        )


async def run_and_roll_back(
    target: Target,
    sql: str,
    role: str,
    settings: dict[str, str],
    timeout_seconds: float,
    on_result: Callable[[PGresult], None],
) -> None:
    """Runs `sql`, and gives `on_result` each row as it arrives and then the closing result."""
    try:
        with anyio.fail_after(_CONNECT_SECONDS):
            connection = await target.connect()
    except (psycopg.Error, UnicodeError, TimeoutError) as error:
        cause = target.masked(str(error))[:_ERROR_CHARS] or f"no answer in {_CONNECT_SECONDS} seconds"
        raise Refused(f"Could not connect to PostgreSQL: {cause}") from None

    backend = None
    try:
        # The server's own timeout comes first. This one is for a statement that catches it, or a dead link.
        with anyio.fail_after(timeout_seconds + 1):
            backend = await _begin(connection, role, settings, timeout_seconds)
            await _stream(connection.pgconn, sql, on_result)
            # What a commit would have rejected is an error here too.
            await connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
    except TimeoutError:
        raise Refused(f"The statement was ended after {timeout_seconds:g} seconds, and rolled back.") from None
    except psycopg.Error as error:
        raise Refused(target.masked(_described(error))[:_ERROR_CHARS]) from None
    finally:
        # Closing rolls back too. The steps before it see to it that locks are free when the call returns.
        with anyio.move_on_after(_CLEAN_UP_SECONDS, shield=True), contextlib.suppress(psycopg.Error):
            if connection.pgconn.transaction_status != TransactionStatus.ACTIVE:
                await connection.execute("ROLLBACK")
            elif backend:
                await _terminate(target, backend)
        connection.pgconn.finish()


async def _begin(
    connection: Connection, role: str, settings: dict[str, str], timeout_seconds: float
) -> tuple[object, ...]:
    """Opens the transaction, and returns what tells it from every other: its process and start."""
    await connection.execute(_BEGIN)
    settings = {"statement_timeout": str(math.ceil(timeout_seconds * 1000)), **settings, "role": role}
    await connection.execute(
        "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS setting(name, value)",
        [list(settings), list(settings.values())],
    )
    cursor = await connection.execute("SELECT current_user, pg_backend_pid(), extract(epoch FROM now())::text")
    current_user, *backend = (await cursor.fetchall())[0]
    # To PostgreSQL, the role "none" means the user who logged in.
    if current_user != role:
        raise Refused(f"There is no role {role[:100]!r}. Name one, such as authenticated or anon.")
    return tuple(backend)


async def _stream(pgconn: PGconn, sql: str, on_result: Callable[[PGresult], None]) -> None:
    # The extended protocol takes one statement only. psycopg's own stream() is no use here: it
    # refuses statements without rows, and drops the count of rows changed.
    pgconn.send_query_params(sql.encode(), None)
    pgconn.set_single_row_mode()
    while pgconn.flush():
        await anyio.wait_writable(pgconn.socket)

    error = None
    while True:
        while pgconn.is_busy():
            await anyio.wait_readable(pgconn.socket)
            pgconn.consume_input()
        if (result := pgconn.get_result()) is None:
            break
        if result.status in (ExecStatus.SINGLE_TUPLE, ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
            on_result(result)
        elif result.status == ExecStatus.FATAL_ERROR:
            error = error or psycopg.errors.error_from_result(result)
        elif result.status == ExecStatus.EMPTY_QUERY:
            raise Refused("sql holds no statement.")
        else:
            raise Refused("COPY to or from the client is not supported. Use SELECT or INSERT.")

    if pgconn.transaction_status == TransactionStatus.IDLE:
        raise Refused(_NO_TRANSACTION_CONTROL)
    if error:
        raise error


async def _terminate(target: Target, backend: tuple[object, ...]) -> None:
    """Ends the transaction's process: a statement can catch a cancel request, but not this."""
    async with await target.connect() as connection:
        # Behind a pooler the process may be serving someone else by now, hence the start time.
        await connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE pid = %s AND extract(epoch FROM xact_start)::text = %s",
            backend,
        )


def _described(error: psycopg.Error) -> str:
    found = error.diag
    if not found.sqlstate:
        return f"PostgreSQL: {error}"
    if found.source_function == "exec_parse_message" and found.sqlstate == "42601":
        return f"Give one statement a call: {found.message_primary} (SQLSTATE 42601). Nothing was run."
    lines = [f"PostgreSQL: {found.message_primary} (SQLSTATE {found.sqlstate})"]
    extras = {"Detail": found.message_detail, "Hint": found.message_hint, "At character": found.statement_position}
    return "\n".join(lines + [f"{label}: {text}" for label, text in extras.items() if text])
