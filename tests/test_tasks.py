import asyncio

from gateway.tasks import cancel_all


async def test_running_tasks_are_awaited_and_an_ended_ones_error_is_not_logged(caplog):
    released = []

    async def holding():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            released.append(True)

    async def failing():
        raise ValueError("nobody reads this")

    tasks = [asyncio.create_task(work()) for work in (failing, holding)]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    await cancel_all(tasks)
    tasks.clear()
    assert (released, caplog.text) == ([True], "")
