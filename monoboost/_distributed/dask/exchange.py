"""Combining values across workers, over Dask's own connections between them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from distributed import get_worker, secede
from distributed.protocol import to_serialize

from monoboost._core.runtime.collective import among

POLL_SECONDS = 0.2


class PeerLostError(RuntimeError):
    """Another worker of the fit has stopped, or the fit was cancelled."""


class Mailbox:
    """A worker's handler for the messages of one job.

    Attributes
    ----------
    steps
        What the job has counted so far, for the client to show.
    started
        Whether this worker has begun its part.
    """

    def __init__(self) -> None:
        self.messages = dict[tuple[int, int], Future[Any]]()
        self.steps = 0
        self.started = False

    def deliver(self, number: int, sender: int, value: Any) -> None:
        """Take a message, on the worker's event loop."""
        self.messages.setdefault((number, sender), Future()).set_result(value)


def open_mailbox(job: str, dask_worker: Any) -> None:
    """Let a worker receive a job's messages."""
    dask_worker.handlers[job] = Mailbox().deliver


def close_mailbox(job: str, dask_worker: Any) -> None:
    """Drop a job's messages, which also ends its task here."""
    dask_worker.handlers.pop(job, None)


def mailbox_of(job: str, worker: Any) -> Mailbox:
    """Return the mailbox of a job that is still wanted."""
    if (handler := worker.handlers.get(job)) is None:
        raise PeerLostError("the fit was cancelled")
    mailbox: Mailbox = handler.__self__
    return mailbox


def job_progress(job: str, dask_worker: Any) -> tuple[bool, int]:
    """Return whether a job has started on this worker, and its steps so far."""
    mailbox = getattr(dask_worker.handlers.get(job), "__self__", None)
    return (True, 0) if mailbox is None else (mailbox.started, mailbox.steps)


def is_stuck(dask_worker: Any) -> bool:
    """Tell whether a worker is paused for want of memory, and runs nothing that may free any."""
    return dask_worker.status.name == "paused" and not dask_worker.active_keys


class Exchange:
    """Combines by recursive doubling: log2(workers) messages in a row, and no worker is a hub."""

    def __init__(self, job: str, addresses: list[str]) -> None:
        self._job = job
        self._addresses = addresses
        self._worker = get_worker()
        self._rank = addresses.index(self._worker.address)
        self._key = self._worker.get_current_task()
        self.mailbox = mailbox_of(job, self._worker)
        self._number = 0

    def combine(self, value: Any, join: Callable[[Any, Any], Any]) -> Any:
        """Return every worker's value, joined."""
        self._check()
        self._number += 1
        rank = self._rank
        count = len(self._addresses)
        # Doubling needs a power of two. Each further worker hands its value to one of those.
        core = 1 << (count.bit_length() - 1)
        if rank >= core:
            return self._trade(rank - core, value)
        if rank + core < count:
            value = join(value, self._receive(rank + core))
        for bit in range(core.bit_length() - 1):
            value = join(value, self._trade(rank ^ (1 << bit), value))
        if rank + core < count:
            self._await(self._send(rank + core, value))
        return value

    def _trade(self, other: int, value: Any) -> Any:
        self._await(self._send(other, value))
        return self._receive(other)

    def _send(self, other: int, value: Any) -> Future[Any]:
        call = getattr(self._worker.rpc(self._addresses[other]), self._job)
        message = call(number=self._number, sender=self._rank, value=to_serialize(value))
        return asyncio.run_coroutine_threadsafe(message, self._worker.loop.asyncio_loop)

    def _receive(self, other: int) -> Any:
        value = self._await(self.mailbox.messages.setdefault((self._number, other), Future()))
        del self.mailbox.messages[self._number, other]
        return value

    def _await(self, future: Future[Any]) -> Any:
        while not wait([future], POLL_SECONDS).done:
            self._check()
        if future.cancelled() or future.exception():
            raise PeerLostError("a worker of the fit could not be reached")
        return future.result()

    def _check(self) -> None:
        """Stop if the client has gone without a word, or has called the job off."""
        if getattr(self._worker.state.tasks.get(self._key), "state", "cancelled") == "cancelled":
            close_mailbox(self._job, self._worker)
        mailbox_of(self._job, self._worker)


def take_part(job: str, addresses: list[str], function: Callable[..., Any], *args: Any) -> Any:
    """Run `function(mailbox, *args)` in step with the other workers."""
    exchange = Exchange(job, addresses)
    exchange.mailbox.started = True
    secede()  # two fits that each held one worker's only thread would wait for ever
    with among(exchange.combine):
        return function(exchange.mailbox, *args)
