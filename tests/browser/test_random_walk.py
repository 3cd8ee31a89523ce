"""A seeded random walk over a tab's actions. After each, whatever says it is current must be so.

Nothing here reads the page's own state. The settings come from the controls' fields, and the source
from a model of what the visitor chose last.
"""

import json
import random
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from backend.core.contract.settings import Choice, Number, Text
from components.draw.status import LONGEST_VALUE
from components.export import links
from components.page import placement
from components.tabs import tab_of
from tests.browser.driving import copy_link, download, go, press, settle, upload, view

# One look at the whole tab, so that nothing can change between its parts.
SCREEN = """(tab) => ({
    fields: [...tab.querySelectorAll('[data-setting]')].map((control) => {
        const field = control.querySelector(':checked:not(option)') ??
            control.querySelector('input:not([type=radio], [type=file]), select, textarea');
        return [control.dataset.setting, field?.type === 'checkbox' ? field.checked : field?.value];
    }),
    views: [...tab.querySelectorAll('[data-view]')].map((view) => ({
        ...view.dataset,
        settings: view.querySelector('.pp-about .pp-settings')?.textContent,
        about: view.querySelector('.pp-about').textContent,
        source: view.querySelector('.pp-source').textContent,
        exports: !view.querySelector('[data-does=menu]').disabled,
    })),
    link: tab.querySelector('.pp-share:not([hidden]) .pp-link input')?.value,
})"""
UNKNOWN = object()


class Walk:
    def __init__(self, page, paper, seed):
        self.page, self.rng, self.tab = page, random.Random(seed), tab_of(paper)
        self.paper, self.own = self.tab.paper, page.locator(f"#tab-{paper}")
        self.main = self.tab.views[0].experiment
        self.file = self.before_tour = None
        self.seen_current = 0

    def look(self):
        screen, values = self.own.evaluate(SCREEN), {}
        for name, text in screen["fields"]:
            if text is not None and (text or not isinstance(self.paper.controls[name], Choice)):
                chosen = isinstance(self.paper.controls[name], Choice)
                value = self.paper.owners[name].parse_one(
                    name, json.loads(text) if chosen else text
                )
                assert values.setdefault(name, value) == value, f"two controls of {name} differ"
        return screen, values

    def check(self):
        screen, values = self.look()
        for shown in screen["views"]:
            assert shown["state"] in ("current", "loading", "running", "stale", "error")
            assert shown["exports"] == (shown["state"] == "current")
            if shown["state"] == "current":
                self.check_view(shown, values)
            elif shown["state"] != "running" and shown["about"]:
                assert "dimmed" in shown
        if screen.get("link"):
            link = links.read(screen["link"].partition("?")[2])
            carried = self.paper.defaults | link.values
            assert link.faults == []
            assert all(carried[n] == value or n in link.without for n, value in values.items())
            assert not self.paper.user_texts(link.values)
            assert self.file is UNKNOWN or (self.main.name in link.without) == bool(self.file)

    def check_view(self, shown, values):
        self.seen_current += 1
        experiment = placement.view(shown["view"]).experiment
        for name, control in experiment.settings.controls().items():
            if name in experiment.settings.file_only() and "your file" not in shown["source"]:
                continue
            if name in values and 0 < len(text := control.written(values[name])) <= LONGEST_VALUE:
                assert f" · {control.label}: {text} · " in f" · {shown['settings']} · "
        if experiment is self.main and self.file is not UNKNOWN:
            assert ("your file" in shown["source"]) == bool(self.file)
            assert (
                f"{self.file} (yours)" in shown["about"]
                if self.file
                else "upload-" not in shown["about"]
            )

    def chose(self, name):
        if name in self.main.input.replaces:
            self.file = None

    def some_control(self, kinds):
        go(self.page, self.paper.id, self.rng.choice(["explore", "data"]))
        names = [n for n in self.tab.controls if isinstance(self.paper.controls[n], kinds)]
        name = self.rng.choice(names)
        return name, self.page.locator(f"#{self.paper.id}-{name}")

    def move(self):
        name, control = self.some_control(Number | Choice)
        before = self.look()[1].get(name)
        if isinstance(self.paper.controls[name], Choice):
            self.rng.choice(control.get_by_role("radio", checked=False).all()[:2]).click()
        else:
            control.get_by_role("slider").press(self.rng.choice(["ArrowLeft", "ArrowRight"]))
        if self.look()[1].get(name) != before:
            self.chose(name)

    def type(self):
        with suppress(IndexError):  # a tab with no text
            name, control = self.some_control(Text)
            words = f"There is no effusion in picture {self.rng.randrange(1000)}. " * 4
            control.get_by_role("textbox").fill(words)
            self.chose(name)

    def upload(self):
        template = self.paper.assets / self.main.input.template
        self.file = f"upload-{self.rng.randrange(1000)}{template.suffix}"
        upload(self.page, self.paper.id, self.file, template.read_bytes())

    def preset(self):
        go(self.page, self.paper.id, "explore")
        press(self.own, self.rng.choice(self.paper.presets).label)
        self.file = None

    def tour(self):
        step = self.own.locator(".pp-step:visible")
        if not step.count():
            self.before_tour = (self.look()[1], self.file)
            press(self.own, "Take the tour")
            self.file = None
        elif self.rng.random() < 0.5 and not step.locator("[aria-disabled]").count():
            self.rng.choice(step.locator("[data-right]").all()).click()
            self.file = None
        else:
            press(step, "Close")
            values, self.file = self.before_tour
            assert self.look()[1] == values

    def run_or_stop(self):
        go(self.page, self.paper.id, "claims")
        button = self.own.locator(".pp-view").locator(".pp-run, [data-does=stop]")
        button.filter(visible=True).evaluate_all("(buttons) => buttons[0]?.click()")

    def reset(self):
        press(self.own, "Reset tab")
        self.file = None

    def undo(self):
        if (button := self.own.locator(".pp-undo")).is_visible():
            button.click()
            self.file = UNKNOWN

    def back(self):
        before = self.look()[1]
        self.page.get_by_role("tab", name="Home").click()
        expect(self.own).to_be_hidden()
        self.page.go_back()
        expect(self.own).to_be_visible()
        assert self.look()[1] == before

    def reload(self):
        before = self.look()[1]
        self.page.reload()
        expect(self.own).to_be_visible()
        assert self.look()[1] == before
        copy_link(self.page)

    def drop(self):
        self.page.context.set_offline(True)
        self.move()
        before = self.look()[1]
        self.page.wait_for_timeout(self.rng.choice([50, 900]))
        self.check()
        self.page.context.set_offline(False)
        assert self.look()[1] == before

    def export(self):
        go(self.page, self.paper.id, "explore")
        settle(self.page)
        self.check()
        shown = self.own.locator(f'[data-view="{self.main.name}"]')
        if shown.get_attribute("data-state") == "current":
            found, values = download(shown, "JSON"), self.look()[1]
            assert all(
                values.get(name, value) == value for name, value in found["settings"].items()
            )
            files = [s["name"] for s in found["provenance"]["data"] if "upload-" in s["name"]]
            assert self.file is UNKNOWN or files == ([self.file] if self.file else [])


ACTIONS = (
    *(Walk.move, Walk.move, Walk.type, Walk.upload, Walk.preset, Walk.tour, Walk.tour),
    *(
        Walk.run_or_stop,
        Walk.reset,
        Walk.undo,
        Walk.back,
        Walk.reload,
        Walk.drop,
        Walk.export,
        Walk.export,
    ),
)


@pytest.mark.parametrize(
    ("paper", "rounds"),
    [
        ("moe", 2),
        *(pytest.param(p, 3, marks=pytest.mark.slow) for p in ("mgt", "polyshap", "cxr-qba")),
        *(pytest.param(p, 20, marks=pytest.mark.full) for p in ("moe", "compressm")),
    ],
)
def test_whatever_says_current_has_the_controls_settings_and_source(visit, paper, rounds):
    page = visit(f"?tab={paper}")
    walk = Walk(page, paper, seed=f"{paper} {rounds}")
    view(page, walk.main.name)
    copy_link(page)
    for _ in range(rounds):
        for action in walk.rng.sample(ACTIONS, len(ACTIONS)):
            print(action.__name__)  # a failure shows the way to it
            action(walk)
            walk.check()
            page.wait_for_timeout(walk.rng.choice([0, 0, 150]))
            walk.check()
    assert walk.seen_current > 5 * rounds
