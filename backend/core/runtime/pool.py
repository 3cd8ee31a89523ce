"""One lane's queue and its workers."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from backend.core.contract import config, errors
from backend.core.contract.paper import Lane
from backend.core.contract.results import Progress, Result
from backend.core.runtime import logs
from backend.core.runtime.jobs import Job
from backend.core.runtime.worker import Worker

PER_OWNER = 4  # the places that one browser or one program may hold in a lane's queue
_FULL = "Too many runs are waiting. Try again in a minute."
_numbers = itertools.count()


@dataclass(eq=False)
class Ticket:
    """A job on its way through a lane.

    `owner` is the browser or program behind the visitor: never an address, which a class may share.
    A ticket `from_api` waits in an overflow list when the queue is full, where a page's is refused.
    """

    job: Job
    visitor: str
    owner: str
    from_api: bool = False
    number: int = field(default_factory=lambda: next(_numbers))
    arrived: float = field(default_factory=time.monotonic)
    progress: Progress = field(default_factory=lambda: Progress(message="Starting"))
    outcome: Result | errors.PaperplayError | None = None
    _changed: threading.Event = field(default_factory=threading.Event)
    _ended: threading.Event = field(default_factory=threading.Event)

    @property
    def priority(self) -> tuple[float, int]:
        """The sort key of the queue: short jobs go first, but waiting counts, so none starves."""
        return self.arrived + self.job.needs.seconds, self.number

    def report(self, progress: Progress) -> None:
        """Replace the latest progress, keeping the last partial result if this has none."""
        partial = progress.partial or self.progress.partial
        self.progress = progress.model_copy(update={"partial": partial})
        self._changed.set()

    def end(self, outcome: Result | errors.PaperplayError) -> None:
        """Settle the ticket. The first outcome stands."""
        self.outcome = self.outcome or outcome
        self._ended.set()
        self._changed.set()

    def wait(self, most: float, least: float = 0) -> None:
        """Wait for the end, or `most` seconds. After `least` of them, a new report will do too."""
        if not self._ended.wait(least):
            self._changed.wait(most - least)
            self._changed.clear()


class Pool:
    """Hands tickets to workers, which start on first use and are replaced when they die."""

    def __init__(
        self,
        lane: Lane,
        size: int,
        recall: Callable[[Job, str], Result | None],
        store: Callable[[Job, str, Result], None],
    ) -> None:
        self._lane, self._recall, self._store = lane, recall, store
        self._state = threading.Condition()
        self._waiting: list[Ticket] = []
        self._overflow: list[Ticket] = []
        self._running: dict[Ticket, Worker] = {}
        self._idle: list[Worker] = []
        self._closed = False
        for _ in range(size):
            threading.Thread(target=self._serve, daemon=True, name=f"{lane}-lane").start()

    def submit(self, ticket: Ticket) -> None:
        """Queue a ticket, unless the queue is full or its owner has had their share of it."""
        with self._state:
            if ticket.from_api:
                mine = sum(other.owner == ticket.owner for other in self._overflow)
                if mine >= config.QUEUE.value or len(self._overflow) >= 2 * config.QUEUE.value:
                    raise errors.UnavailableError(_FULL)
                self._overflow.append(ticket)
            elif reason := self._refusal(ticket):
                raise errors.UnavailableError(reason)
            else:
                self._waiting.append(ticket)
            self._admit()

    def _refusal(self, ticket: Ticket) -> str:
        """Say why a ticket cannot be queued now, if so. API calls leave half the queue to pages."""
        half = max(config.QUEUE.value // 2, 1)
        if sum(other.owner == ticket.owner for other in self._waiting) >= min(PER_OWNER, half):
            return "You have several runs waiting already. Stop one, or let it finish."
        crowded = ticket.from_api and sum(other.from_api for other in self._waiting) >= half
        return _FULL if crowded or len(self._waiting) >= config.QUEUE.value else ""

    def _admit(self) -> None:
        for ticket in list(self._overflow):
            if not self._refusal(ticket):
                self._overflow.remove(ticket)
                ticket.arrived = time.monotonic()  # time in overflow gives it no lead over people
                self._waiting.append(ticket)
        self._state.notify()

    def ahead_of(self, ticket: Ticket) -> int:
        """How many runs come before this one; 0 once it has started."""
        with self._state:
            if not (ticket in self._waiting or ticket in self._overflow):
                return 0
            overflowed = ticket in self._overflow
            earlier = sum(overflowed or other.priority < ticket.priority for other in self._waiting)
            return earlier + sum(other.outcome is None for other in self._running)

    def tickets(self) -> list[Ticket]:
        """All waiting and running tickets."""
        with self._state:
            return [*self._overflow, *self._waiting, *self._running]

    def load(self) -> dict[str, int]:
        """How many jobs wait, and how many run."""
        with self._state:
            waiting = len(self._waiting) + len(self._overflow)
            return {"waiting": waiting, "running": len(self._running)}

    def cancel(self, ticket: Ticket, reason: errors.StoppedError, grace: float) -> None:
        """End a ticket now, and kill its worker if that is still on it after `grace` seconds."""
        with self._state:
            ticket.end(reason)
            if ticket in self._overflow:
                self._overflow.remove(ticket)
            elif ticket in self._waiting:
                self._waiting.remove(ticket)
                self._admit()
            elif worker := self._running.get(ticket):
                worker.send({"stop": True})
                timer = threading.Timer(grace, self._kill, [ticket])
                timer.daemon = True
                timer.start()

    def warm(self, module: str) -> None:
        """Have a worker import a module ahead of its first job, if the lane has nothing to do."""
        with self._state:
            if not (self._running or self._waiting or self._closed):
                self._idle.append(self._worker())
                self._idle[-1].send({"warm": module})

    def close(self) -> None:
        """Stop everything."""
        with self._state:
            self._closed = True
            for ticket in self.tickets():
                ticket.end(errors.StoppedError("The server is shutting down."))
                self._kill(ticket)
            while self._idle:
                self._idle.pop().close()
            self._state.notify_all()

    def _kill(self, ticket: Ticket) -> None:
        with self._state:
            if worker := self._running.get(ticket):
                worker.process.kill()
                worker.process.wait()

    def _worker(self) -> Worker:
        """The worker used last, whose models are likeliest to be warm, or else a new one."""
        while self._idle:
            if (worker := self._idle.pop()).alive:
                return worker
            worker.close()
        return Worker(self._lane)

    def _serve(self) -> None:
        while True:
            with self._state:
                self._state.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                ticket = min(self._waiting, key=lambda waiting: waiting.priority)
                self._waiting.remove(ticket)
                self._admit()
                try:
                    if found := self._recall(ticket.job, ticket.visitor):
                        ticket.end(found)
                        continue
                    # Sent under the lock, so that a Stop cannot overtake its job.
                    worker = self._worker()
                    worker.send({"job": ticket.job.to_message()})
                except Exception as error:
                    ticket.end(errors.PaperplayError(logs.unexpected(error)))
                    continue
                self._running[ticket] = worker
            try:
                outcome = self._await_outcome(ticket, worker)
            except Exception as error:
                worker.close()
                outcome = errors.PaperplayError(logs.unexpected(error))
            with self._state:
                del self._running[ticket]
                if self._closed:
                    worker.close()
                else:
                    self._idle.append(worker)
                ticket.end(outcome)

    def _await_outcome(self, ticket: Ticket, worker: Worker) -> Result | errors.PaperplayError:
        for message in worker.messages():
            if "progress" in message:
                ticket.report(Progress.model_validate(message["progress"]))
            elif "result" in message:
                result = Result.model_validate(message["result"])
                self._store(ticket.job, ticket.visitor, result)
                return result
            else:
                error: errors.PaperplayError = getattr(errors, message["error"])(message["message"])
                return error
        worker.close()
        return errors.PaperplayError(
            "The process running this ended suddenly, perhaps for lack of memory. "
            "A new one takes its place: run it again, with smaller settings if it repeats."
        )
