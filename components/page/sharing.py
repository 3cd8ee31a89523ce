"""The box behind Copy link, with a teacher's options and a QR code. `sharing.js` fills it."""

from markupsafe import Markup

from components.draw.markup import html, join
from components.draw.view import Tab
from components.page import placement

LONGEST_CODE = 1200  # a denser QR code cannot be scanned from across a room
_BOX = """<div class="pp-share" hidden><div class="pp-qr-box"></div>
<label class="pp-link"><b>Link to this view</b><input readonly></label>
<p class="pp-left-out" role="status"></p>
<p class="pp-small pp-local">This address works only on this computer. For a class, start \
Paperplay with --host 0.0.0.0, open it by this computer's network name, and copy the link again.</p>
<div class="pp-ticks">{options}</div><div class="pp-ticks"><b>Hide</b>{main}</div>
<details class="pp-fold"><summary>Hide other settings</summary><div class="pp-ticks">{others}</div>
</details><details class="pp-fold pp-embedding"><summary>Embed one view in your own page</summary>
<label>View <select name="embedded">{views}</select></label>
<textarea readonly rows="3" aria-label="The HTML that embeds it"></textarea></details>
<div class="pp-bar"><button class="pp-tool" data-does="share">Copy it again</button>
<button class="pp-tool" data-does="unshare">Close</button></div></div>"""


def _checkbox(name: str, value: str, label: str) -> Markup:
    return html(
        '<label><input type="checkbox" name="{}" value="{}"> {}</label>', name, value, label
    )


def box(tab: Tab) -> Markup:
    """The box, closed."""
    controls = tab.paper.controls
    return html(
        _BOX,
        options=_checkbox("typed", "1", "Include my typed text and edits")
        + _checkbox("modes", "tour", "Start with the tour")
        + _checkbox("modes", "projector", "Open in projector mode"),
        views=join(
            html('<option value="{}">{}</option>', placed.experiment.name, placed.title)
            for placed in placement.views(tab.paper.id)
        ),
        main=join(_checkbox("hide", n, controls[n].label) for n in tab.controls),
        others=join(
            _checkbox("hide", n, c.label) for n, c in controls.items() if n not in tab.controls
        ),
    )


def qr_code(address: str) -> Markup:
    """Draw the address as a QR code, black on white in either theme."""
    import segno

    if len(address.encode()) > LONGEST_CODE:
        return html('<p class="pp-small">With this text the link is too long for a QR code.</p>')
    code = segno.make_qr(address, error="l").svg_inline(omitsize=True, light="#fff", svgclass="")
    return html(
        '<button class="pp-qr" data-does="enlarge" aria-label="QR code of the link; press to '
        'enlarge" title="Press to enlarge">{}</button>',
        Markup(code),
    )
