"""The scoreboard: every paper's recorded full-size claim check, for Home and the command line."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from backend.core import catalog, recorded
from backend.core.contract.numerals import number
from backend.core.contract.paper import Paper
from backend.core.contract.results import Result
from backend.core.runtime.jobs import Job
from components.draw import findings
from components.draw.markup import duration, html, join
from components.export import links


def rows(papers: Sequence[Paper]) -> list[dict[str, Any]]:
    """Build a row of the scoreboard for each paper that has a recorded claim check."""
    return [
        {
            "paper": paper.id,
            "name": paper.short,
            **result.claim.model_dump(),
            "claims": [finding.model_dump() for finding in result.claims],
            "measure": paper.claim.effect,
            "data": [source.model_dump() for source in result.provenance.data],
            "theirs": paper.claim.theirs,
            "rerun_seconds": Job.create(result.experiment, result.settings).needs.seconds,
            "command": result.provenance.recorded,
            "link": links.write(paper, _own_settings(result), modes=["claim"]),
        }
        for paper in papers
        if (result := recorded.read(paper, f"{paper.id}.claim")) and result.claim and result.claims
    ]


def _own_settings(result: Result) -> dict[str, Any]:
    file_only = catalog.find(result.experiment)[1].settings.file_only()
    return {name: value for name, value in result.settings.items() if name not in file_only}


def _headline(row: dict[str, Any]) -> dict[str, Any]:
    """A paper's first finding, with the paper's own figure for it. `claim` may copy another."""
    return dict(row["claims"][0]) | {"theirs": catalog.paper(row["paper"]).findings[0].theirs}


def _interval(row: dict[str, Any]) -> str:
    headline = _headline(row)
    count = headline["n"] and f"n = {headline['n']:,}"
    return ", ".join(filter(None, [findings.interval(headline["low"], headline["high"]), count]))


def _effect(row: dict[str, Any]) -> str:
    return number(_headline(row)["effect"], signed=True)


def _tally(row: dict[str, Any]) -> str:
    outcomes = [finding["outcome"] for finding in row["claims"]]
    return f"{outcomes.count('supported')} of {len(outcomes)} supported"


def _data(row: dict[str, Any]) -> str:
    return "; ".join(f"{source['name']} ({source['kind']})" for source in row["data"])


def markdown(board: list[dict[str, Any]]) -> str:
    """The scoreboard as a table."""
    heads = ["Paper", "Finding", "Outcome", "Effect", "95% interval", "Data", "The paper's own"]
    cells = [
        [
            *(row["name"], _headline(row)["statement"]),
            _headline(row)["outcome"],
            *(_effect(row), _interval(row), _data(row), _headline(row)["theirs"]),
        ]
        for row in board
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *cells))


def section(papers: Sequence[Paper]) -> Markup:
    """The scoreboard on Home."""
    body = join(
        html(
            '<tr><th scope="row"><b>{name}</b>{5}</th><td>{0}<small>{6}</small></td>'
            '<td title="{metric}"><b>{4}</b><small>{1}</small></td>'
            '<td data-head="Data">{2}</td><td data-head="The paper\'s own figure">{theirs}</td>'
            '<td><a href="{link}" aria-label="Rerun {name}">Rerun</a>'
            "<small>about {3}</small></td></tr>",
            *(
                findings.badge(_headline(row)["outcome"]),
                _interval(row),
                _data(row),
                duration(row["rerun_seconds"]),
                _effect(row),
                _headline(row)["statement"],
                _tally(row),
            ),
            **row | _headline(row),
        )
        for row in rows(papers)
    )
    return html(
        "<h3>Do the findings hold at this scale?</h3><p><b>Recorded</b>, not computed now: each "
        "paper's full-size claim check. A positive effect favours the paper, in units that its tab "
        "explains. Every finding was registered before its run, and has two controls. "
        'A run this small refutes no paper.</p><table class="pp-list pp-scoreboard"><thead>'
        "<tr><th>Finding</th><th>Outcome</th>"
        "<th>Effect, 95% interval</th><th>Data</th><th>The paper's own figure</th><td></td></tr>"
        "</thead><tbody>{}</tbody></table>",
        body,
    )
