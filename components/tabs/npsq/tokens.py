"""Each choice's surprise token by token: what it is alone, and what the question removes."""

from itertools import accumulate
from string import ascii_uppercase

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.npsq.outputs import NpsqTokenRow, QuestionResult
from backend.engines.npsq.settings import NONE
from components.draw import planes
from components.draw.markup import changing_text, frames, html, join, legend, titled
from components.tabs.npsq.labels import SURPRISE_PARTS, surprise_parts

MOST_FRAMES, _FRAME_MS, _TALLEST_PX = 40, 900, 46
_TOKEN = '<div {shown} title="{tip}"><div>{bars}</div><span>{token}</span></div>'
_CHOICE = """<div class="pp-spelled"><label>{letter}. {field}</label>\
<div class="pp-token-bars" tabindex="0">{tokens}</div><p {totals}>{total}</p></div>"""


def _token(row: NpsqTokenRow, place: int, count: int, tallest: float) -> Markup:
    bars = join(
        html('<i style="height:{:.1f}px;background:{}"></i>', _TALLEST_PX * size / tallest, colour)
        for colour, size in zip(
            SURPRISE_PARTS.values(), surprise_parts(row["lq"], row["l0"]), strict=True
        )
    )
    waiting = [frame < min(place, count - 1) for frame in range(count)]
    return html(
        _TOKEN,
        shown=frames(count - 1, **{"data-waits": [int(waits) for waits in waiting]}),
        tip=f"{fixed(-row['l0'], 1)} nats alone, and {fixed(-row['lq'], 1)} after the question",
        bars=bars,
        token=row["token"],
    )


def _totals(rows: list[NpsqTokenRow], count: int) -> list[str]:
    """The running sums in each frame. The last frame has those of the whole choice."""
    sums = zip(accumulate(r["l0"] for r in rows), accumulate(r["lq"] for r in rows), strict=True)
    texts = [
        f"Surprise alone: {fixed(-l0, 1)}. The question {'adds' if lq < l0 else 'removes'} "
        f"{fixed(abs(lq - l0), 1)}"
        + (f", so NPSQ is {percent((lq - l0) / -l0)}." if l0 < 0 else ".")
        for l0, lq in sums
    ]
    return [*texts[: count - 1], texts[-1]]


def draw(result: QuestionResult) -> Markup:
    """A row of bars for each choice, with a field to retype it unless a trick has changed it."""
    if not (rows := result.tables.get("tokens")):  # an older result has none
        return Markup()
    options, editable = result.tables["options"], result.settings["plant"] in (NONE, "hide")
    by_option = [[row for row in rows if row["option"] == i] for i in range(len(options))]
    count = min(max(map(len, by_option)), MOST_FRAMES)
    tallest = max(-min(row["lq"], row["l0"]) for row in rows) or 1
    field = '<input type="text" name="choice {0}" value="{1}" autocomplete="off">'
    choices = join(
        html(
            _CHOICE,
            letter=ascii_uppercase[i],
            field=html(field, i, option["text"]) if editable else option["text"],
            tokens=join(_token(row, place, count, tallest) for place, row in enumerate(own)),
            totals=frames(count - 1, text=_totals(own, count)),
            total=_totals(own, count)[-1],
        )
        for i, (option, own) in enumerate(zip(options, by_option, strict=True))
    )
    steps = [f"Up to token {i}" for i in range(1, count)] + ["All tokens"]
    step = changing_text(count - 1, steps)
    body = html(
        '<form data-lines="choices">{}<button hidden>Score</button></form>{}{}',
        choices,
        legend(SURPRISE_PARTS, "Surprise is −log probability, in nats."),
        planes.player("token step", count - 1, count, _FRAME_MS, step),
    )
    hint = html("<small>Retype a choice, and press Enter.</small>") if editable else ""
    return titled(html("Each choice, token by token{}", hint), body)
