"""The HTML of a view before it has a result: empty panels, and its buttons. `view.js` fills it."""

from markupsafe import Markup

from components.draw.markup import html, join
from components.draw.view import Panel
from components.export import formats
from components.page import sweeps
from components.page.placement import PlacedView

_VIEW = """<div class="pp-view{follows}" id="{placed.id}" data-view="{placed.experiment.name}" \
data-state="loading" style="flex-grow:{placed.view.scale}">{pictures}
<div class="pp-sentence"></div>
<div class="pp-bar"><button class="pp-run" data-does="run" hidden>{placed.view.verb}</button>
<button class="pp-tool" data-does="stop" hidden>Stop</button>
<div class="pp-status"><progress aria-label="Progress" hidden></progress>
<span role="status"></span><p role="alert" class="pp-error" hidden></p>
<button class="pp-action" data-does="revert" hidden></button></div>{handover}
<button class="pp-preset pp-add-step" data-does="addStep">Add this view as a \
step</button>
<button class="pp-tool" data-does="pin" data-needs-current>Pin to compare</button>{sweep_button}
<div class="pp-menu"><button class="pp-tool" data-does="menu" aria-expanded="false" \
data-needs-current>Download</button><div hidden>{exports}
<div class="pp-picture-files"></div></div></div></div>
<p class="pp-source" hidden></p><div class="pp-about"></div>{sweep}
<div class="pp-pins"></div></div>"""

_SWEEP = Markup(
    '<button class="pp-tool" data-does="sweep" title="Run this view over a range of one setting">'
    "Sweep</button>"
)
_FOLD = '<details class="pp-fold"><summary>More pictures and results</summary>{}</details>'


def _row(panels: tuple[Panel, ...], classes: str) -> Markup:
    cells = (html('<div class="pp-panel" style="flex-grow:{}"></div>', p.scale) for p in panels)
    return html('<div class="{}">{}</div>', classes, join(cells)) if panels else Markup()


def view(placed: PlacedView, can_run: bool) -> Markup:
    """A view's element, which holds all but its further pictures."""
    declared = placed.view
    under = () if placed.folded else declared.under
    handover = (
        can_run
        and declared.handover
        and html(
            '<button class="pp-preset" data-does="handOver" data-needs-current>{}</button>',
            declared.handover.label,
        )
    )
    sweep = sweeps.box(placed.experiment) if can_run else ""
    return html(
        _VIEW,
        sweep=sweep,
        sweep_button=sweep and _SWEEP,
        placed=placed,
        follows=" pp-follows" if placed.follows else "",
        pictures=_row(declared.panels, "pp-pictures") + _row(under, "pp-pictures"),
        handover=handover or "",
        exports=join(
            html('<button data-does="export" data-needs-current>{}</button>', kind)
            for kind in formats.KINDS
        ),
    )


def more(placed: PlacedView) -> Markup:
    """A view's further pictures, which may stand apart from it and share its state."""
    under = placed.view.under if placed.folded else ()
    if not (rows := _row(under, "pp-more") + _row(placed.view.more, "pp-more")):
        return Markup()
    pictures = html('<div data-more="{}">{}</div>', placed.experiment.name, rows)
    return html(_FOLD, pictures) if placed.folded else pictures
