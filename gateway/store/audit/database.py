"""Connects, migrates, and turns the drivers' errors into ours."""

import contextlib
import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from gateway.errors import ConfigError, StoreError
from gateway.settings.audit import AuditSettings
from gateway.store.audit.files import Files
from gateway.store.audit.tables import REVISION, records

log = logging.getLogger(__name__)

WAIT_S = 5
_LOCK_S = 5
_STATEMENT_S = 60
_CHECKPOINT_WAIT_MS = 50
"""A checkpoint keeps writers out while it waits for readers, so it waits briefly and is tried again."""
_MIGRATION_LOCK = 0x71756F72756D
_PREFIX = re.compile(r"\bquorum_(?=records|details|totals|regressions)")
_migrating = threading.Lock()

MakeInsert = Callable[[sa.Table], sqlite.Insert | postgresql.Insert]


class RefusedError(StoreError):
    """The store is working, but it refuses these particular values."""


class Database:
    """It connects on first use, and again after a fault."""

    def __init__(self, settings: AuditSettings) -> None:
        self._files = settings.file and Files(settings.file)
        self._is_ready = self._has_bare_names = False
        self._reopening = threading.Lock()
        self.name = str(settings.file or "PostgreSQL")
        self.is_sqlite = bool(settings.file)
        self.insert: MakeInsert = sqlite.insert if self.is_sqlite else postgresql.insert
        """This makes the dialect's own INSERT, which has the `on_conflict_...` methods."""
        self.columns: dict[str, sa.ColumnElement[Any]] = dict(records.c.items())
        """These are the columns of `records` to read from."""
        self.is_closing = False
        """Setting this stops a long deletion between two of its transactions."""
        self.lost_at = -math.inf
        """This is when the files were last found removed or replaced, on the monotonic clock."""
        self.holds_deleted_text = self.is_sqlite
        """It stays true until `erase` has worked, because an earlier process may have left deleted text."""
        self._engine = _sqlite_engine(settings, self._files) if self._files else _postgres_engine(settings)
        sa.event.listen(self._engine, "before_cursor_execute", self._with_its_names, retval=True)

    @contextlib.contextmanager
    def begin(self) -> Iterator[sa.Connection]:
        if self.is_closing:
            raise StoreError("The gateway is shutting down.")
        try:
            self._notice_loss()
            lost_at = self.lost_at
            if not self._is_ready:
                self._open()
            with self._transaction() as connection:
                yield connection
            self._notice_loss()
            if self.lost_at != lost_at:
                raise FileNotFoundError("its files were removed")
        except (sa.exc.SQLAlchemyError, OSError) as error:
            self._is_ready = False
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            kind = RefusedError if isinstance(error, sa.exc.DataError | sa.exc.IntegrityError) else StoreError
            raise kind(f"The audit store ({self.name}) failed: {cause}") from None

    def erase(self, patience_s: float = 0) -> bool:
        """Clear deleted text from SQLite's files, and return whether that is done. An open reader prevents it."""
        deadline = time.monotonic() + patience_s
        while self.is_sqlite:
            self.holds_deleted_text, is_busy = False, True
            try:
                is_busy = self._checkpoint()
            finally:
                if is_busy:
                    self.holds_deleted_text = True
            if not is_busy or time.monotonic() >= deadline:
                return not is_busy
            time.sleep(2 * _CHECKPOINT_WAIT_MS / 1000)
        return True

    def close(self) -> None:
        self._engine.dispose()

    def _checkpoint(self) -> bool:
        """Return whether a reader or a writer was in the way."""
        with self.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_CHECKPOINT_WAIT_MS}")
            try:
                return bool(connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={int(1000 * _LOCK_S)}")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            if not self.is_sqlite:  # These are set each time, since a pooler such as PgBouncer keeps no session.
                limits = {"lock_timeout": _LOCK_S, "statement_timeout": _STATEMENT_S}
                connection.execute(sa.select(*(sa.func.set_config(it, f"{s}s", True) for it, s in limits.items())))
            yield connection

    def _notice_loss(self) -> None:
        with self._reopening:
            if self._files and self._files.have_changed():
                log.error("A file of the audit store (%s) was removed or replaced; its records may be lost", self.name)
                self._is_ready, self.lost_at = False, time.monotonic()
                self._files.let_go()
                self._engine.dispose()

    def _open(self) -> None:
        with _migrating, self._transaction() as connection:
            self._prepare(connection)
            if self._files:
                with self._reopening:
                    self._files.note_opened()
        self._is_ready = True

    def _prepare(self, connection: sa.Connection) -> None:
        if self._look_over(connection) != REVISION:
            # Replicas that start together take turns.
            lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
            connection.exec_driver_sql(lock)
            self._look_over(connection)
            _upgrade(connection, self.name)

    def _look_over(self, connection: sa.Connection) -> str | None:
        """Learn how the store names its tables, and return its revision."""
        found = sa.inspect(connection)
        names, revision = found.get_table_names(), None
        if "quorum_version" in names:
            revision = connection.exec_driver_sql("SELECT version_num FROM quorum_version").scalar()
        # The columns show that `records` is not another program's, also where ours has been dropped.
        self._has_bare_names = (
            revision is not None
            and records.name not in names
            and "records" in names
            and {"verdict", "scorer_version"} <= {column["name"] for column in found.get_columns("records")}
        )
        return revision

    def _with_its_names(self, _: object, __: object, statement: str, values: Any, *___: object) -> tuple[str, Any]:
        """Old stores have tables without the `quorum_` prefix. They keep those names, as old replicas write to them."""
        return _PREFIX.sub("", statement) if self._has_bare_names else statement, values


def _sqlite_engine(settings: AuditSettings, files: Files) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(settings.file))
    engine = sa.create_engine(url, connect_args={"timeout": _LOCK_S}, hide_parameters=True, pool_timeout=WAIT_S)
    # Insert many rows in one statement, since `executemany` takes the GIL from the event loop for each row.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    sa.event.listen(engine, "do_connect", lambda *_: files.make_private())
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous={}; PRAGMA secure_delete=ON"
    script = pragmas.format("FULL" if settings.required else "NORMAL")
    sa.event.listen(engine, "connect", lambda raw, _: raw.executescript(script))
    return engine


def _postgres_engine(settings: AuditSettings) -> sa.Engine:
    waits = {"connect_timeout": WAIT_S, "tcp_user_timeout": 2000 * WAIT_S, "keepalives_idle": WAIT_S}
    try:
        url = sa.make_url(settings.url or "").set(drivername="postgresql+psycopg")
        return sa.create_engine(url, connect_args=waits, pool_pre_ping=True, hide_parameters=True, pool_timeout=WAIT_S)
    except ImportError as error:
        raise ConfigError("audit.url needs the extra `postgres`: pip install 'quorum-gateway[postgres]'") from error
    except (ValueError, sa.exc.ArgumentError):
        raise ConfigError("audit.url cannot be read; percent-encode special characters") from None


def _upgrade(connection: sa.Connection, name: str) -> None:
    from alembic import command, config, util

    script = config.Config(attributes={"connection": connection})
    script.set_main_option("script_location", "gateway.store.audit:migrations")
    try:
        command.upgrade(script, "head")
    except util.CommandError as error:
        raise StoreError(f"The audit store ({name}) was written by a newer release: {error}") from error
