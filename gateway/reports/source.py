"""Reads an audit store without making or changing one."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from gateway.errors import StoreError
from gateway.settings.audit import AuditSettings
from gateway.store.audit import reading
from gateway.store.audit.database import Database
from gateway.store.audit.tables import MISSING_COLUMNS
from gateway.wire.types import Json

_ADVICE = "Give this command the gateway's settings (--config, or QUORUM_AUDIT__URL)."


class _Existing(Database):
    def _prepare(self, connection: sa.Connection) -> None:
        if (revision := self._look_over(connection)) is None:
            raise StoreError(f"There is no audit store in {self.name}. {_ADVICE}")
        if revision not in MISSING_COLUMNS:
            raise StoreError(f"The audit store ({self.name}) is another release's; use the gateway's own release.")
        self.columns |= dict.fromkeys(MISSING_COLUMNS[revision], sa.null())


@contextlib.contextmanager
def open_records(settings: AuditSettings, wanted: reading.Filter) -> Iterator[Iterator[Json]]:
    """Yield the full records, newest first. Only one page of them is in memory at a time."""
    with contextlib.closing(_Existing(settings)) as database:
        try:
            is_missing = settings.file and not settings.file.stat().st_size
        except FileNotFoundError:
            is_missing = True
        except OSError as error:
            raise StoreError(f"The audit store ({database.name}) failed: {error.strerror}") from error
        if is_missing:
            raise StoreError(f"There is no audit store at {database.name}. {_ADVICE}")
        with database.begin():  # Connects now, so that a broken store fails before anything is written.
            pass
        yield reading.every(database, wanted, in_full=True)
