import asyncio

import pytest

from gateway.upstream.providers import loading

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*using the `ReadOnly` qualifier"),
    pytest.mark.usefixtures("litellm_loaded"),
]


def rehearse(caplog):
    asyncio.run(loading._rehearse(asyncio.run(loading.load())))
    return [record.getMessage() for record in caplog.records if record.name == loading.__name__]


def test_every_rehearsed_call_succeeds(caplog):
    assert rehearse(caplog) == []


def test_one_providers_wrong_variable_is_logged_and_stops_no_other(caplog, monkeypatch):
    monkeypatch.setenv("GEMINI_API_BASE", "no address")
    [warning] = rehearse(caplog)
    assert "gemini/" in warning


def test_a_fault_that_is_no_providers_error_is_raised(caplog, monkeypatch):
    monkeypatch.delattr(asyncio.run(loading.load()), "aresponses")
    with pytest.raises(AttributeError, match="aresponses"):
        rehearse(caplog)
