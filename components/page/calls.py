"""What the page's scripts can ask of their host. These calls are internal, unlike the HTTP API."""

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.errors import InputError, PaperplayError, quote
from backend.core.contract.lesson import Lesson, LessonFile
from backend.core.contract.results import Result
from backend.core.runtime import previewing
from backend.core.runtime.jobs import Job, saved_text
from backend.core.runtime.lessons import checked, usual
from backend.core.runtime.logs import unexpected
from components.export import formats, links
from components.page import lessons, placement, preview, sharing, sweeps
from components.page.pictures import Origin
from components.page.reopening import Reopened
from components.page.sweeps import PageSweep

Answer = dict[str, Any]


class Call(BaseModel):
    """One call from a page. `name` is a method of `Calls`, and each reads the fields it needs.

    `files` are uploads as Gradio describes them. `saved` is an uploaded result to show or export,
    and `text` is a link, a kind of export or a setting's name. `draft` is a lesson that is being
    written. The presenter's `Asker` explains the rest.
    """

    name: Literal[
        "tab", "article", "link", "code", "template", "text_of", "reopen", "warm", "preview",
        "ask", "follow", "stop", "export", "hand_over", "estimate", "measure", "curve",
        "play_lesson", "edit_lesson", "save_lesson", "attach",
    ]  # fmt: skip
    window: str = Field(min_length=16, max_length=80)
    tab: str = ""
    experiment: str = ""
    values: dict[str, Any] = Field(default_factory=dict)
    files: list[Any] = Field(default_factory=list)
    saved: Any = None
    text: str = ""
    token: str = Field("", max_length=64)
    origin: Origin = "computed"
    pressed: bool = False
    opening: bool = False
    confirmed: bool = False
    draws: bool = True
    owner: str = Field("", max_length=64)
    draft: dict[str, Any] | None = None
    sweep: PageSweep | None = None
    count: int = Field(1, ge=0, le=1000)


class ExpiredError(InputError):
    """The host does not have a file that a request names."""


class Calls(ABC):
    """Answers the calls that are the same on a server and in the static edition's worker."""

    @abstractmethod
    def _locate(self, sent: Any) -> Path | None:
        """The path of an upload that the page describes, or else an `ExpiredError`."""

    @abstractmethod
    def _job(self, call: Call) -> Job:
        """The job that a call describes."""

    @abstractmethod
    def _finished(self, call: Call) -> Result:
        """The computed or recorded result that a view shows."""

    def _text(self, call: Call) -> str:
        return saved_text(path) if (path := self._locate(call.saved)) else ""

    def _lesson(self, call: Call) -> Lesson:
        is_file = call.draft is None
        return checked(Lesson.parse(self._text(call)) if is_file else Lesson.of(call.draft or {}))

    def _saved(self, call: Call) -> Result:
        return Result.from_json(self._text(call))

    def _result(self, call: Call) -> Result:
        return self._saved(call) if call.origin == "saved" else self._finished(call)

    def _explain(self, error: Exception) -> str:
        return unexpected(error)

    def answer(self, sent: Any) -> Answer:
        """Answer one call. A failure is an answer too, with its message under `fault`."""
        try:
            call = Call.model_validate(sent)
        except ValidationError:
            return {"fault": "This page is of another version than the server. Reload it."}
        try:
            method: Callable[[Call], Answer] = getattr(self, call.name)
            return method(call)
        except PaperplayError as error:
            return {"fault": str(error), "expired": isinstance(error, ExpiredError)}
        except Exception as error:
            return {"fault": self._explain(error)}

    def play_lesson(self, call: Call) -> Answer:
        """An uploaded lesson or a draft, for the player."""
        return {"lesson": lessons.played(self._lesson(call))}

    def edit_lesson(self, call: Call) -> Answer:
        """All of an uploaded lesson, for the editor."""
        lesson = self._lesson(call)
        steps = [
            step.model_copy(update={"start": usual(step) | step.start}) for step in lesson.steps
        ]
        return {"lesson": lesson.model_copy(update={"steps": steps}).to_dict()}

    def save_lesson(self, call: Call) -> Answer:
        """A draft as a file: the teacher's, or if `text` says so the students'."""
        return lessons.as_file(self._lesson(call), call.text == "students")

    def attach(self, call: Call) -> Answer:
        """A view's upload, as a lesson holds it."""
        if not (upload := self._job(call).upload):
            raise InputError("This view reads no file.")
        config.LESSON_MB.check(len(upload.content) / 1e6, f"The file {quote(upload.name)}")
        content = LessonFile.of(upload.content).model_dump(exclude_defaults=True)
        return {"name": upload.name, "content": content}

    def link(self, call: Call) -> Answer:
        """What a link sets."""
        return asdict(links.read(call.text))

    def code(self, call: Call) -> Answer:
        """The QR code of a link."""
        return {"html": sharing.qr_code(call.text)}

    def template(self, call: Call) -> Answer:
        """The example of the file that an experiment takes."""
        paper, experiment = catalog.find(call.experiment)
        if not (wanted := experiment.input):
            raise InputError(f"{experiment.name} takes no input file.")
        content = (paper.assets / wanted.template).read_bytes()
        if wanted.template_rows:
            content += wanted.template_rows().encode()
        return {"name": wanted.template, "base64": base64.b64encode(content).decode()}

    def preview(self, call: Call) -> Answer:
        """The first rows of an uploaded table, as the experiment will use them."""
        return {"html": preview.write(previewing.preview(self._job(call)))}

    def text_of(self, call: Call) -> Answer:
        """The contents of an uploaded file, as the value of a setting."""
        if not (owner := catalog.paper(call.tab).owners.get(call.text)):
            raise InputError(f"This tab has no setting {quote(call.text)}.")
        return {"value": owner.parse_one(call.text, self._text(call))}

    def reopen(self, call: Call) -> Answer:
        """The tab and the settings of a saved result."""
        return asdict(Reopened.of(self._saved(call)))

    def export(self, call: Call) -> Answer:
        """A view's result as a file."""
        if call.text not in formats.KINDS:
            raise InputError(f"There is no export {quote(call.text)}.")
        result = self._result(call)
        return formats.as_download(call.text, placement.view(result.experiment).view, result)

    def hand_over(self, call: Call) -> Answer:
        """The part of a view's result that another view takes as its file."""
        handover = placement.view(call.experiment).view.handover
        if not (handover and (table := self._result(call).tables.get(handover.table))):
            raise InputError("This result holds nothing to open.")
        return {"name": f"{handover.table}.json", "text": json.dumps(table[0])}

    def curve(self, call: Call) -> Answer:
        """The curve of a sweep's runs."""
        if not call.sweep:
            raise InputError("There are no runs to draw.")
        return sweeps.draw(catalog.find(call.experiment)[1], call.sweep)
