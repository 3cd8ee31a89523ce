"""What the page's scripts can ask of the server. These calls are internal, unlike the HTTP API."""

import base64
import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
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
from backend.core.runtime.runner import Runner
from components.draw import status
from components.export import formats, links
from components.page import home, lessons, manifest, placement, presenter, preview, sharing, sweeps
from components.page.layout import TabLayout
from components.page.pictures import Origin
from components.page.presenter import Asker, Frame, Presenter
from components.page.reopening import Reopened
from components.page.sweeps import PageSweep
from components.server import uploads
from components.tabs import tabs

# The quick worker imports this once a first visitor has a picture.
PRELOADED = "backend.core.models.language"
Answer = dict[str, Any]


class Call(BaseModel):
    """One call from a page. `name` is a method of `Calls`, and each reads the fields it needs.

    `files` are uploads as Gradio describes them. `saved` is an uploaded result to show or export,
    and `text` is a link, a kind of export or a setting's name. `draft` is a lesson that is being
    written. `Asker` explains the rest.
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

    @property
    def asker(self) -> Asker:
        """Who makes the call."""
        return Asker(
            self.window, self.owner, self.token, self.pressed, self.opening, self.confirmed
        )

    def job(self) -> Job:
        """The job that the call describes."""
        wanted = catalog.find(self.experiment)[1].input
        upload = uploads.gather(self.files, wanted.many if wanted else None)
        return Job.create(self.experiment, self.values, upload, trusted=False)


def _text(sent: Any) -> str:
    return saved_text(path) if (path := uploads.locate(sent)) else ""


def _lesson(call: Call) -> Lesson:
    return checked(Lesson.parse(_text(call.saved)) if call.draft is None else Lesson.of(call.draft))


@functools.cache
def _paper_tab(name: str) -> Answer:
    return {"html": TabLayout(name).write(), "manifest": manifest.describe(name)}


@functools.cache
def _article(name: str) -> Answer:
    from components.page import articles  # its libraries take a while to import

    return dict(articles.write(catalog.paper(name)))


class Calls:
    """Answers the calls of all pages."""

    def __init__(self, runner: Runner, served: Mapping[str, Lesson] | None = None) -> None:
        self._runner, self._presenter = runner, Presenter(runner)
        self._served = served or lessons.by_address(())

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
            return {"fault": str(error), "expired": isinstance(error, uploads.ExpiredError)}
        except Exception as error:
            return {"fault": unexpected(error)}

    def tab(self, call: Call) -> Answer:
        """A tab's HTML, and a paper's manifest."""
        if call.tab == links.HOME:
            return {"html": home.content(tabs(), self._served)}
        return _paper_tab(call.tab)

    def article(self, call: Call) -> Answer:
        """The HTML of a paper's article."""
        return _article(call.tab)

    def play_lesson(self, call: Call) -> Answer:
        """A served lesson, an uploaded one, or a draft, for the player."""
        if call.saved or call.draft is not None:
            return {"lesson": lessons.played(_lesson(call))}
        if call.text not in self._served:
            raise InputError(f"This server has no lesson {quote(call.text)}. Home lists its own.")
        return {"lesson": lessons.played(self._served[call.text])}

    def edit_lesson(self, call: Call) -> Answer:
        """All of an uploaded lesson, for the editor."""
        lesson = _lesson(call)
        steps = [
            step.model_copy(update={"start": usual(step) | step.start}) for step in lesson.steps
        ]
        return {"lesson": lesson.model_copy(update={"steps": steps}).to_dict()}

    def save_lesson(self, call: Call) -> Answer:
        """A draft as a file: the teacher's, or if `text` says so the students'."""
        return lessons.as_file(_lesson(call), call.text == "students")

    def attach(self, call: Call) -> Answer:
        """A view's upload, as a lesson holds it."""
        if not (upload := call.job().upload):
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
        return {"html": preview.write(previewing.preview(call.job()))}

    def text_of(self, call: Call) -> Answer:
        """The contents of an uploaded file, as the value of a setting."""
        if not (owner := catalog.paper(call.tab).owners.get(call.text)):
            raise InputError(f"This tab has no setting {quote(call.text)}.")
        return {"value": owner.parse_one(call.text, _text(call.saved))}

    def reopen(self, call: Call) -> Answer:
        """The tab and the settings of a saved result."""
        return asdict(Reopened.of(Result.from_json(_text(call.saved))))

    def warm(self, _: Call) -> Answer:
        """Start the quick worker ahead of its first job."""
        self._runner.preload(PRELOADED)
        return {}

    def ask(self, call: Call) -> Answer:
        """A view's next frame."""
        if call.saved:
            self._runner.supersede(call.window, call.experiment)
            return asdict(presenter.saved(Result.from_json(_text(call.saved))))
        try:
            return asdict(self._presenter.answer(call.job(), call.asker))
        except uploads.ExpiredError:
            raise
        except PaperplayError as error:
            self._runner.supersede(call.window, call.experiment)
            frame = Frame("error", str(error))
        return asdict(presenter.with_any_record(frame, call.experiment) if call.opening else frame)

    def follow(self, call: Call) -> Answer:
        """The next frame of a view's run."""
        return asdict(self._presenter.follow(call.experiment, call.asker, call.draws))

    def stop(self, call: Call) -> Answer:
        """Stop a view's run."""
        self._presenter.stop(call.experiment, call.window)
        return {}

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

    def estimate(self, call: Call) -> Answer:
        """How long a sweep of so many runs will take, if each is like this one."""
        job = call.job()
        return {"status": status.sweep_estimate(job, self._runner.pace.seconds(job), call.count)}

    def measure(self, call: Call) -> Answer:
        """The metrics of one run of a sweep, or how it stands."""
        return self._presenter.measure(call.job(), call.asker)

    def curve(self, call: Call) -> Answer:
        """The curve of a sweep's runs."""
        if not call.sweep:
            raise InputError("There are no runs to draw.")
        return sweeps.draw(catalog.find(call.experiment)[1], call.sweep)

    def _result(self, call: Call) -> Result:
        if call.origin == "saved":
            return Result.from_json(_text(call.saved))
        return self._presenter.result(call.job(), call.window, call.origin)
