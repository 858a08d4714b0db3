"""The client's side: running tasks and jobs, and giving up promptly when a worker is lost."""

import asyncio
import concurrent.futures
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import dask
import distributed

from monoboost._distributed.dask.exchange import (
    POLL_SECONDS,
    PeerLostError,
    close_mailbox,
    is_stuck,
    job_progress,
    open_mailbox,
    take_part,
)
from monoboost._distributed.dask.versions import refuse_unsuited_workers

START_SECONDS = 60  # that a worker may take to begin once another has, or stay paused
LONGEST_PAUSE = 2  # seconds between checks on the workers, each of which holds them all up a little
FAN_IN = 8  # values that one task of a reduction joins
CURE = "No model was made. Give the workers more memory if they ran out, and train again."


class Cluster:
    """One fit's use of a client. `close` frees everything that the fit left on the workers."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client) or client.asynchronous:
            raise TypeError(f"client must be a synchronous distributed.Client, not {client!r:.80}")
        refuse_unsuited_workers(client)
        self.client = client
        self.needed = set[str]()  # the workers that the fit cannot do without
        self._futures = list[Any]()
        self._last_had_workers = time.monotonic()

    def workers(self) -> set[str]:
        """Return the addresses of the workers that are alive."""
        if self.client.status != "running":
            raise RuntimeError("the client was closed, or lost its scheduler. No model was made.")
        return set(self.client.nthreads())

    def compute(self, delayed: Sequence[Any]) -> list[Any]:
        """Return the futures of some delayed values, once they are all done."""
        futures = self.client.compute(list(delayed), optimize_graph=False)
        self._futures += futures
        self.wait(futures)
        return list(futures)

    def results(self, delayed: Sequence[Any]) -> list[Any]:
        """Return some small delayed values, and keep nothing on the workers."""
        return self.fetch(self.compute(delayed))

    def fetch(self, futures: list[Any]) -> list[Any]:
        """Return the values of finished futures, and release those."""
        fetching = asyncio.run_coroutine_threadsafe(
            self._gather(futures), self.client.loop.asyncio_loop
        )
        while not concurrent.futures.wait([fetching], POLL_SECONDS).done:
            self._refuse_lost_workers()  # Dask would wait for the lost value to be made again
        self.release(futures)
        return list(fetching.result())

    async def _gather(self, futures: list[Any]) -> Any:
        return await self.client.gather(futures, asynchronous=True)

    def reduce(self, delayed: list[Any], join: Callable[[list[Any]], Any]) -> Any:
        """Return delayed values, joined a few at a time on the workers."""
        while len(delayed) > 1:
            groups = (delayed[k : k + FAN_IN] for k in range(0, len(delayed), FAN_IN))
            delayed = [dask.delayed(join)(group) for group in groups]
        return self.results(delayed)[0]

    def on(self, address: str, function: Callable[..., Any], *args: Any) -> Any:
        """Return the future of a call on one worker."""
        self.needed.add(address)
        self._futures.append(self.client.submit(function, *args, workers=[address], pure=False))
        return self._futures[-1]

    def together(
        self,
        function: Callable[..., Any],
        arguments: dict[str, tuple[Any, ...]],
        show: Callable[[int], None] = lambda steps: None,
    ) -> list[Any]:
        """Run a function on these workers in step, each with its arguments. Return the futures."""
        job = f"monoboost_{uuid.uuid4().hex}"
        addresses = list(arguments)
        first_started: float | None = None
        self.needed.update(addresses)

        def watch() -> None:
            nonlocal first_started
            found = self._run(job_progress, job, addresses)
            _, steps = found.get(addresses[0], (True, 0))
            show(steps)
            late = [address for address, (started, _) in found.items() if not started]
            if first_started is None and len(late) < len(found):
                first_started = time.monotonic()
            if late and first_started and time.monotonic() > first_started + START_SECONDS:
                raise RuntimeError(
                    f"the worker {late[0]} is paused or busy, and did not start. {CURE}"
                )

        try:
            self._run(open_mailbox, job, addresses)
            futures = [
                self.on(worker, take_part, job, addresses, function, *args)
                for worker, args in arguments.items()
            ]
            self.wait(futures, watch)
            return futures
        finally:
            with suppress(OSError, RuntimeError):  # the client may have lost its scheduler
                self._run(close_mailbox, job, addresses)

    def _run(self, function: Callable[..., Any], job: str, addresses: list[str]) -> dict[str, Any]:
        alive = list(self.workers().intersection(addresses))
        if not alive:  # to Dask, an empty list means every worker
            return {}
        return dict(self.client.run(function, job, workers=alive, on_error="ignore"))

    def wait(self, futures: list[Any], watch: Callable[[], None] = lambda: None) -> None:
        """Return once the futures are done, calling `watch` now and then."""
        started = time.monotonic()
        last_unstuck = started
        while True:
            pause = min(POLL_SECONDS + (time.monotonic() - started) / 2, LONGEST_PAUSE)
            _sleep_until_done(futures, pause)
            states = [future.status for future in futures]
            if set(states) <= {"finished"}:
                return
            self._refuse_lost_workers()
            errors = [
                future.exception()
                for future, state in zip(futures, states, strict=True)
                if state == "error"
            ]
            for error in errors:
                if not isinstance(error, PeerLostError | distributed.KilledWorker):
                    raise error
            if errors or "cancelled" in states:
                raise RuntimeError(f"a worker was lost, and with it some of the data. {CURE}")
            watch()
            stuck = self.client.run(is_stuck, on_error="ignore")
            are_all_stuck = stuck and all(stuck.values())
            if not (are_all_stuck or any(map(stuck.get, self.needed))):
                last_unstuck = time.monotonic()
            elif time.monotonic() > last_unstuck + START_SECONDS:
                raise RuntimeError(f"a worker stays paused, since its memory is full. {CURE}")

    def _refuse_lost_workers(self) -> None:
        alive = self.workers()
        if lost := sorted(self.needed - alive):
            raise RuntimeError(f"the worker {lost[0]} died or left during the fit. {CURE}")
        if alive:
            self._last_had_workers = time.monotonic()
        elif not self._may_get_workers():
            raise RuntimeError("the cluster has no workers")

    def _may_get_workers(self) -> bool:
        """An adaptive cluster starts workers for waiting tasks, and may stand in a queue to do so.

        Of a cluster that was reached by its address, the client cannot tell.
        """
        is_adaptive = getattr(self.client.cluster, "_adaptive", None) is not None
        return is_adaptive or time.monotonic() < self._last_had_workers + START_SECONDS

    def release(self, futures: Iterable[Any]) -> None:
        """Let the workers drop these values."""
        for future in futures:
            future.release()

    def close(self) -> None:
        """Release every value, and cancel what has not run."""
        self.release(self._futures)


def _sleep_until_done(futures: list[Any], seconds: float) -> None:
    """`distributed.wait` needs a default client, and making one so changes the global config."""
    end = time.monotonic() + seconds
    for future in futures:
        while not future.done() and time.monotonic() < end:
            time.sleep(seconds / 50)


def deal(
    sizes: dict[int, int], holders: dict[int, str], workers: list[str]
) -> dict[str, list[int]]:
    """Give each worker about as many rows, leaving a partition with its holder if that has room."""
    fair = sum(sizes.values()) / len(workers)
    loads = dict.fromkeys(workers, 0)
    dealt: dict[str, list[int]] = {}
    for part in sorted(sizes, key=lambda number: -sizes[number]):
        owner = holders[part]
        if owner not in loads or loads[owner] + sizes[part] / 2 > fair:
            owner = min(loads, key=loads.__getitem__)
        loads[owner] += sizes[part]
        dealt.setdefault(owner, []).append(part)
    return {owner: sorted(parts) for owner, parts in sorted(dealt.items())}
