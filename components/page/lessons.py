"""Lessons for the page: as `player.js` plays them, as files, on Home, and as a teacher's notes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.lesson import Lesson, LessonStep
from backend.core.contract.numerals import counted
from backend.core.runtime import lessons
from components.draw.markup import folded, html, join
from components.export import links

START_TOUR = Markup('<button class="pp-start" data-does="startTour">Take the tour</button>')
_HOME = """<h3>Lessons</h3><ul class="pp-lessons">{}</ul><div class="pp-bar">
<button class="pp-tool" data-does="choose">Open a lesson from a file</button>
<input type="file" id="pp-lesson-opener" aria-label="A lesson to take" hidden>
<button class="pp-tool" data-does="write">Write a lesson</button></div>"""
_HEADER = "# A Paperplay lesson. Its fields are described in Paperplay's docs/teaching.md.\n"


def by_address(named: Sequence[str]) -> dict[str, Lesson]:
    """The operator's lessons and then ours, each under the name that its link has."""
    served: dict[str, Lesson] = {}
    for name in dict.fromkeys((*named, *lessons.SHIPPED)):
        address = re.sub(r"[\W_]+", "-", PurePath(name).stem.lower()).strip("-") or "lesson"
        served[f"{address}-{len(served)}" if address in served else address] = lessons.named(name)
    return served


def _played_step(lesson: Lesson, step: LessonStep) -> dict[str, Any]:
    # A tour leaves alone what a link has fixed. Work to be marked starts from known settings.
    usual = lessons.usual(step) if lesson.hand_in or step.file or ".claim" in step.view else {}
    fields = step.model_dump(exclude={"check", "preset", "number", "start"})
    return fields | {"tab": step.paper, "kind": step.kind, "start": usual | step.start}


def played(lesson: Lesson) -> dict[str, Any]:
    """A checked lesson as the browser gets it: with no key, unless it is for practice."""
    lesson, following = lesson.for_students(), lesson.next and catalog.paper(lesson.next)
    return {
        **lesson.model_dump(include={"title", "minutes", "practice", "takeaway", "files"}),
        "handIn": lesson.hand_in,
        "digest": lesson.digest,
        "steps": [_played_step(lesson, step) for step in lesson.steps],
        "next": following
        and {
            "tab": following.id,
            "href": links.write(following, {}),
            "text": f"Next: {following.short} asks, “{following.question}”",
        },
    }


def within(lesson: dict[str, Any], papers: Sequence[str]) -> dict[str, Any]:
    """A played lesson that leads on to no paper but these."""
    return lesson if lesson["next"] and lesson["next"]["tab"] in papers else lesson | {"next": ""}


def as_file(lesson: Lesson, for_students: bool) -> dict[str, str]:
    """A checked lesson's name and TOML. Settings at their usual values are left out."""
    import tomli_w

    written = (lesson.for_students() if for_students else lesson).to_dict()
    files, steps = written.pop("files", {}), written.pop("steps")
    parts = [_HEADER + tomli_w.dumps(written, multiline_strings=True)]
    for step, fields in zip(lesson.steps, steps, strict=True):
        usual = lessons.usual(step)
        fields["start"] = {n: v for n, v in step.start.items() if n not in usual or v != usual[n]}
        kept = {name: value for name, value in fields.items() if value != {}}
        # Written as a table named steps and then renamed, since a short list would go on one line.
        table = tomli_w.dumps({"steps": kept}, multiline_strings=True)
        parts.append(table.replace("[steps]", "[[steps]]", 1))
    used = {name: file for name, file in files.items() if any(s.file == name for s in lesson.steps)}
    parts += [tomli_w.dumps({"files": used}, multiline_strings=True)] if used else []
    text = "\n".join(parts)
    config.LESSON_MB.check(len(text.encode()) / 1e6, "The lesson, with its files,")
    name = re.sub(r"[\W_]+", "-", lesson.title.lower()).strip("-")[:60] or "lesson"
    return {"name": f"{name}{'-students' if for_students else ''}.toml", "text": text}


def _key(step: LessonStep) -> Markup:
    if step.metric:
        return html("The number in the student's own result. {}", step.why)
    return html("<b>{}.</b>", step.answer) if step.answer is not None else html("{}", step.why)


def notes(lesson: Lesson) -> Markup:
    """The teacher's notes: a lesson's time, aim, common mistakes and answers."""
    return html(
        "<p><b>About {} minutes.</b> {}</p><h4>What students get wrong</h4><ul>{}</ul>"
        "<h4>The answers</h4><ol>{}</ol>",
        lesson.minutes,
        lesson.aim,
        join(html("<li>{}</li>", mistake) for mistake in lesson.mistakes),
        # A question such as "And now?" needs its step's text.
        join(
            html("<li>{} {} {}</li>", step.text, step.question or step.title, _key(step))
            for step in lesson.steps
        ),
    )


def _card(address: str, lesson: Lesson) -> Markup:
    papers = dict.fromkeys(catalog.paper(step.paper).short for step in lesson.steps)
    minutes = f", about {lesson.minutes} minutes" if lesson.minutes else ""
    public_notes = html('<div class="pp-article">{}</div>', notes(lesson))
    return html(
        '<li><a href="?lesson={}"><b>{}</b><span>{}{}: {}.</span></a>{}</li>',
        *(address, lesson.title, counted(len(lesson.steps), "step"), minutes, ", ".join(papers)),
        folded("Notes for the teacher", public_notes) if lesson.practice and lesson.aim else "",
    )


def on_home(served: Mapping[str, Lesson]) -> Markup:
    """Home's list of lessons, with the buttons that open and write others."""
    return html(_HOME, join(_card(*one) for one in served.items()))
