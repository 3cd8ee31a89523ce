"""NPSQ's tab: one question before and after a trick, and an audit of a question set."""

from backend.engines.npsq.spec import PAPER
from components.draw.markup import html, join
from components.draw.view import Html, Section, Tab, View
from components.tabs.npsq import benchmark, metrics, question, summary, tokens

_CARD = join(
    html(
        '<rect x="30" y="{0}" width="{1}" height="16" fill="#8b929c"/>'
        '<rect x="{2}" y="{0}" width="{3}" height="16" fill="#2b8cd6"/>',
        12 + 23 * i,
        left,
        30 + left,
        removed,
    )
    for i, (left, removed) in enumerate([(70, 105), (50, 8), (140, 22), (62, 14)])
)

TAB = Tab(
    paper=PAPER,
    intro="Benchmarks let a language model “pick” the choice whose words surprise it least. But "
    "some words never surprise it. NPSQ asks what share of the surprise the question removed.",
    controls=("question", "choices", "plant", "format"),
    views=(
        View(
            PAPER.experiment("question"),
            (Html(question.first_model),),
            question.say,
            more=(Html(tokens.draw, 3), Html(question.second_model_and_prompts, 2)),
        ),
    ),
    sections=(
        Section(
            "Audit a whole benchmark",
            "The same scores over a question set, in the tab's Prompt format. A pick is "
            "“choice-sensitive” if the winner owes more of its lead to its own wording than to the "
            "question. Add your own questions under “Your data”.",
            View(
                PAPER.experiment("benchmark"),
                (Html(summary.table),),
                benchmark.say,
                more=(Html(benchmark.answerable_blind),),
            ),
            ("dataset", "limit", "all_formats", "other_model"),
        ),
    ),
    reading=("answers", "question_column", "choice_columns", "answer_column"),
    measure="share of picks taken (lower is better)",
    metric_labels=metrics.LABELS,
    evidence=(Html(summary.table),),
    card=_CARD,
)
