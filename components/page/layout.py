"""One paper's tab as HTML, in the four parts that all tabs share.

The tab is one column of blocks. A block's `data-in` lists the places in which it is shown, so that
a view that takes a file is the same element under Explore and under Your data.
"""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from backend.core.contract import config
from backend.core.contract.paper import Input
from components.draw import claims
from components.draw.markup import html, join
from components.page import blocks, lessons, placement, sharing
from components.page.controls import ControlWriter
from components.page.placement import PlacedView
from components.tabs import tab_of

MORE = "explore:more"
_HEAD = """<div class="pp-head"><h2>{question}</h2><div class="pp-parts-row">{parts}
<div class="pp-bar"><button class="pp-undo" data-does="undo" hidden></button>{tour}
<button class="pp-tool" data-does="share">Copy link</button>
<button class="pp-tool" data-does="reset">Reset tab</button></div></div></div>"""
_UPLOAD = """<div class="pp-prose"><h3>{wanted.label}</h3><p>{wanted.help}</p>
<p class="pp-small">Limits: {limits}. {privacy}</p></div>
<div class="pp-upload" data-input="{index}"><div class="pp-bar">
<button class="pp-run" data-does="choose">{choose}</button>
<input type="file" aria-label="{wanted.label}" hidden{multiple}><span>or drop {it} here</span>
<button class="pp-tool pp-template" data-does="template">Download a template ({data})</button>
</div><ul class="pp-files"></ul></div>{preview}{reading}{claim}"""
_ON_A_SERVER = "Nobody else sees your file, and the server deletes it after about an hour."
_IN_THE_BROWSER = "Your file never leaves this browser."
_FULL_APP = """<div class="pp-prose"><h3>{wanted.label}</h3><p>{wanted.help}</p><p><b>This needs \
the full app</b>, which runs the model. Install Paperplay, and run <code>paperplay serve</code>, \
or <code>paperplay run {experiment} --input FILE</code>.</p></div><div hidden>{box}</div>"""
_TO_UPLOAD = """<p>Does it help on your data? <button class="pp-action" data-does="go" value="{}">\
Choose a file</button>, and the Run button below will use it.</p>"""
_TO_CLAIM = Markup(
    '<p class="pp-small">One run can mislead. <button class="pp-action" data-does="go" '
    'value="claims">Test the claims on this file</button>, with tuning, several seeds and an '
    "interval.</p>"
)
_STEP = Markup('<div class="pp-step" tabindex="-1" hidden></div>')  # a lesson's card
_PREVIEW = '<div class="pp-preview" data-preview="{}" hidden></div>'


def _block(places: Iterable[str], body: Markup, classes: str = "") -> Markup:
    template = '<div class="pp-block {}" data-in="{}" hidden>{}</div>'
    return html(template, classes, " ".join(places), body) if body else Markup()


def _tabs(label: str, places: Mapping[str, str], classes: str) -> Markup:
    buttons = (
        html('<button role="tab" data-does="go" data-place="{}">{}</button>', *one)
        for one in places.items()
    )
    template = '<div class="{}" role="tablist" aria-label="{}">{}</div>'
    return html(template, classes, label, join(buttons))


def _fold(title: str, controls: Markup) -> Markup:
    template = (
        '<details class="pp-fold"><summary>{}</summary><div class="pp-grid">{}</div></details>'
    )
    return html(template, title, controls) if controls else Markup()


class TabLayout:
    """Writes the tab of one paper. Unless it is `served`, only its instant views can be run."""

    def __init__(self, paper: str, served: bool = True) -> None:
        self._served = served
        self._tab, self._inputs = tab_of(paper), placement.inputs(paper)
        self._paper = self._tab.paper
        *others, self._claim = placement.views(paper)
        count = len(self._tab.views)
        self._main, self._sections = others[:count], others[count:]
        self._controls = ControlWriter(self._paper, self._tab.editors)

    def write(self) -> Markup:
        """The whole tab. The article's parts are empty until one is opened."""
        head = html(
            _HEAD,
            question=self._paper.question,
            parts=_tabs("Parts of this tab", placement.PARTS, "pp-part-tabs"),
            tour=lessons.START_TOUR if self._paper.tour else "",
        )
        # Controls beside a view are written first, so that they get the plain ids.
        main, *sections, claim = (
            self._beside(group) for group in (self._main, *zip(self._sections), [self._claim])
        )
        intro = html('<p class="pp-intro">{}</p>', self._tab.intro)
        return join(
            [
                head,
                sharing.box(self._tab),
                _STEP,
                _block(["explore"], intro),
                self._uploads(),
                self._main_blocks(main),
                self._section_blocks(sections),
                self._claim_block(claim),
                _block(["how"], html('<div data-article="how"></div>')),
            ]
        )

    def _runs(self, placed: PlacedView) -> bool:
        return self._served or placed.experiment.lane == "instant"

    def _data_places(self, group: Sequence[PlacedView]) -> list[str]:
        taken = [p.experiment.input for p in group]
        return [f"data:{i}" for i, wanted in enumerate(self._inputs) if wanted in taken]

    def _beside(self, group: Sequence[PlacedView]) -> Markup:
        """Views, with their controls in a column beside them."""
        note = self._paper.claim.quick if group[0] is self._claim else ""
        return html(
            '<div class="pp-main"><div class="pp-controls">{}{}</div>'
            '<div class="pp-views">{}</div></div>',
            self._controls.write(group[0].controls),
            note and html('<p class="pp-help pp-built-in">{}</p>', note),
            join(blocks.view(placed, self._runs(placed)) for placed in group),
        )

    def _other_settings(self, group: Sequence[PlacedView]) -> Markup:
        """All else that these views depend on, but for how a file is read."""
        placed = set(group[0].controls)
        for wanted in filter(None, (p.experiment.input for p in group)):
            placed.update(placement.reading(self._paper.id, wanted))
        names = dict.fromkeys(n for p in group for n in p.experiment.settings.controls())
        file_only = group[0].experiment.settings.file_only()
        rest = [name for name in names if name not in placed]
        return _fold(
            "More settings", self._controls.write(n for n in rest if n not in file_only)
        ) + _fold("Settings for your file", self._controls.write(n for n in rest if n in file_only))

    def _main_blocks(self, beside: Markup) -> Markup:
        presets = join(
            html('<button class="pp-preset" data-does="preset" value="{}">{}</button>', i, p.label)
            for i, p in enumerate(self._paper.presets)
        )
        with_data, more = self._data_places(self._main), join(map(blocks.more, self._main))
        subtabs = {MORE: "A closer look"} if more else {}
        for placed, section in zip(self._sections, self._tab.sections, strict=True):
            subtabs[placed.place] = section.title
        return join(
            [
                _block(["explore", *with_data], beside),
                _block(["explore"], html("<b>Try this</b>{}", presets), "pp-bar pp-presets"),
                _block(["explore", *with_data], self._other_settings(self._main)),
                _block(["explore"], _tabs("More to explore", subtabs, "pp-subtabs"))
                if subtabs
                else "",
                _block([MORE, *with_data], more),
            ]
        )

    def _section_blocks(self, besides: Sequence[Markup]) -> Markup:
        return join(
            _block(
                [placed.place, *self._data_places([placed])],
                html('<div class="pp-prose"><h3>{0.title}</h3><p>{0.intro}</p></div>', section)
                + beside
                + self._other_settings([placed])
                + blocks.more(placed),
                "pp-section",
            )
            for placed, section, beside in zip(
                self._sections, self._tab.sections, besides, strict=True
            )
        )

    def _claim_block(self, beside: Markup) -> Markup:
        places = self._data_places([self._claim]) if self._served else []
        body = html(
            '<div class="pp-prose">{}</div>{}{}{}'
            '<div class="pp-built-in" data-article="claims"></div>',
            claims.HEADING + join(html(_TO_UPLOAD, p) for p in places),
            beside,
            self._other_settings([self._claim]),
            blocks.more(self._claim),
        )
        return _block(["claims"], body)

    def _uploads(self) -> Markup:
        labels = {f"data:{i}": wanted.label for i, wanted in enumerate(self._inputs)}
        subtabs = _tabs("Kinds of file", labels, "pp-subtabs") if len(labels) > 1 else Markup()
        said = self._tab.own_data or ("" if labels else "This tab takes no file.")
        note = said and html('<div class="pp-prose">{}</div>', said)
        boxes = (_block([f"data:{i}"], self._upload(i, one)) for i, one in enumerate(self._inputs))
        return _block(["data"], subtabs + note) + join(boxes)

    def _upload(self, index: int, wanted: Input) -> Markup:
        reading = self._controls.write(placement.reading(self._paper.id, wanted))
        box = html(
            _UPLOAD,
            privacy=_ON_A_SERVER if self._served else _IN_THE_BROWSER,
            wanted=wanted,
            index=index,
            limits=", ".join(map(str, (config.UPLOAD_MB, *wanted.limits))),
            choose="Choose files" if wanted.many else "Choose a file",
            it="them" if wanted.many else "it",
            data="example data" if wanted.template_rows else "made-up data",
            multiple=" multiple" if wanted.many else "",
            preview=html(_PREVIEW, index) if wanted.is_previewed else "",
            reading=_fold("Correct how it is read", reading),
            claim=_TO_CLAIM if self._served and wanted == self._claim.experiment.input else "",
        )
        takers = [p for p in placement.views(self._paper.id) if p.experiment.input == wanted]
        if any(map(self._runs, takers)):
            return box
        return html(_FULL_APP, wanted=wanted, experiment=takers[0].experiment.name, box=box)
