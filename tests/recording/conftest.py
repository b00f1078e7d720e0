import contextlib

import pytest

from gateway.settings.audit import AuditSettings
from gateway.store.audit.database import Database
from tests.support.postgres import run_postgres


@pytest.fixture(scope="session")
def postgres():
    with run_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/audit.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url):
    with contextlib.closing(Database(AuditSettings(url=url))) as opened:
        yield opened
