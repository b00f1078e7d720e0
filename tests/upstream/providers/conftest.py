import asyncio

import pytest

from gateway.upstream.providers import loading


@pytest.fixture(scope="session")
def litellm_loaded():
    """Loading reads the disk on a loop of its own thread, which `no_blocking_calls` would take for the gateway's."""
    asyncio.run(loading.load())
