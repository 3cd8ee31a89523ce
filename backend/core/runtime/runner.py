"""The server's way to run a job: from the cache, in this process, or through a worker."""

import threading

from backend.core.contract.errors import PaperplayError, StoppedError, SupersededError
from backend.core.contract.paper import Lane
from backend.core.contract.results import Progress, Result, Steps, finish
from backend.core.runtime import cache, execution, machine
from backend.core.runtime.jobs import Job
from backend.core.runtime.pool import Pool, Ticket

STOP_SECONDS = 1.5  # so that a worker is free within two seconds of the click
# A superseded job is often still loading the very model that its successor needs.
SUPERSEDE_SECONDS = 30.0
HEARTBEAT_SECONDS = 0.5


class Runner:
    """Serves many visitors. Each has at most one job of each experiment."""

    def __init__(self) -> None:
        self._private = cache.PrivateResults()
        self._admitting = threading.Lock()
        lanes: tuple[Lane, ...] = ("quick", "long")
        self._pools = {
            lane: Pool(lane, machine.workers(lane), self.recall, self._store) for lane in lanes
        }

    def recall(self, job: Job, visitor: str) -> Result | None:
        """Return the job's result if it is cached."""
        return self._private.read(visitor, job) if job.private else cache.read(job)

    def run(self, job: Job, visitor: str, owner: str = "", from_api: bool = False) -> Steps[Result]:
        """Yield the latest progress, at least twice a second. Closing this stops the job.

        `Ticket` explains `owner`, which is the visitor unless given, and `from_api`.
        """
        ticket = self.start(job, visitor, owner, from_api)
        try:
            while True:
                ticket.wait(HEARTBEAT_SECONDS)
                if isinstance(ticket.outcome, PaperplayError):
                    raise ticket.outcome
                if ticket.outcome:
                    return ticket.outcome
                yield self.progress(ticket)
        finally:
            self.cancel(ticket)

    def start(self, job: Job, visitor: str, owner: str = "", from_api: bool = False) -> Ticket:
        """Queue a job in place of the visitor's last of that experiment, and do not wait for it.

        The ticket of a cached or an instant job comes back with its result.
        """
        ticket = Ticket(job, visitor, owner or visitor, from_api)
        if found := self.recall(job, visitor):
            self.supersede(visitor, job.experiment.name)
            ticket.end(found)
        elif job.lane == "instant":
            self._store(job, visitor, result := finish(execution.execute(job)))
            ticket.end(result)
        else:
            with self._admitting:
                self.supersede(visitor, job.experiment.name)
                self._pools[job.lane].submit(ticket)
        return ticket

    def progress(self, ticket: Ticket) -> Progress:
        """A ticket's latest report, or its place in the queue."""
        ahead = self._pools[ticket.job.lane].ahead_of(ticket)
        return Progress(message=f"Waiting: {ahead} ahead of you") if ahead else ticket.progress

    def cancel(self, ticket: Ticket, why: str = "Stopped.") -> None:
        """Stop a ticket's job, unless it has ended."""
        if ticket.outcome is None:
            self._pools[ticket.job.lane].cancel(ticket, StoppedError(why), STOP_SECONDS)

    def supersede(self, visitor: str, experiment: str) -> None:
        """Drop the visitor's run of an experiment, since they have asked for another."""
        self._cancel(
            visitor, experiment, SupersededError("A newer run took over."), SUPERSEDE_SECONDS
        )

    def stop(self, visitor: str, experiment: str | None = None) -> None:
        """Stop the visitor's run of one experiment, or all their runs."""
        self._cancel(visitor, experiment, StoppedError("Stopped."), STOP_SECONDS)

    def leave(self, visitor: str) -> None:
        """Stop a visitor's runs and forget their private results."""
        self.stop(visitor)
        self._private.forget(visitor)

    def load(self) -> dict[str, dict[str, int]]:
        """Each lane's waiting and running jobs."""
        return {lane: pool.load() for lane, pool in self._pools.items()}

    def warm(self, lane: Lane, module: str) -> None:
        """Start a lane's worker and its imports before they are needed."""
        self._pools[lane].warm(module)

    def close(self) -> None:
        """End all workers."""
        for pool in self._pools.values():
            pool.close()

    def _cancel(
        self, visitor: str, experiment: str | None, why: StoppedError, grace: float
    ) -> None:
        for pool in self._pools.values():
            for ticket in pool.tickets():
                belongs = visitor == ticket.visitor or (ticket.from_api and visitor == ticket.owner)
                if belongs and experiment in (None, ticket.job.experiment.name):
                    pool.cancel(ticket, why, grace)

    def _store(self, job: Job, visitor: str, result: Result) -> None:
        if job.private:
            self._private.write(visitor, job, result)
        else:
            cache.write(job, result)
