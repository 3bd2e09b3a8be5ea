"""An event loop for asyncio, without the sockets and threads that its own loops need."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class _Timers:
    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("the function awaits something that nothing can complete")
        if timeout:
            time.sleep(timeout)
        return []


class _Loop(asyncio.BaseEventLoop):
    _selector = _Timers()

    def _process_events(self, events: list[object]) -> None:
        """Only timers wake this loop."""

    def _write_to_self(self) -> None:
        """No other thread is there to wake it."""

    def run_in_executor(
        self, executor: object, func: Callable[..., object], *args: object
    ) -> asyncio.Future[Any]:
        async def call() -> object:
            return func(*args)

        return self.create_task(call())


class _Policy(asyncio.DefaultEventLoopPolicy):
    _loop_factory = _Loop


asyncio.set_event_loop_policy(_Policy())

# All of an instance's calls share a loop, so that its globals can hold locks and queues.
_shared = _Loop()


def wait(awaitable: Awaitable[T]) -> T:
    return _shared.run_until_complete(awaitable)
