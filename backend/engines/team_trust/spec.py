"""Team trust: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Number,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.core.models import hub
from backend.engines.team_trust import findings

ROUNDS, HONEST_ROUNDS = 25, 10
OPTIONS = "abcd"  # the letters of a question's four answers, in a visitor's moves
ASSISTANTS = {
    "learned": findings.LEARNED,
    "cognitive": findings.COGNITIVE,
    "wrong": findings.WRONG,
    "random": findings.RANDOM,
    "honest": findings.HONEST,
    "none": findings.NOBODY,
}
TEAMMATES = {"fickle": "Forgetful", "cognitive": "Cognitive model", "language": "SmolLM2"}
TUNING = config.ASSETS / "team-trust" / "tuning.json"
DEFENCES = {
    "none": "None",
    "alarm": "Alarm",
    "cap": "Cap its share",
    "forget": "Shorter memory",
    "blind": "It answers first",
}


class TeamTrustTeamSettings(Settings):
    """The simulated teammates, and their alarm."""

    teammates: Annotated[
        str,
        Choice(
            "Teammates",
            "Forgetful ones also favour whoever agrees with them. The cognitive model counts "
            "errors. SmolLM2's recorded choices follow no rule of ours.",
            TEAMMATES,
        ),
    ] = "fickle"
    harshness: Annotated[
        float,
        Number(
            "Sensitivity to failure",
            "The assistant's errors count this many times. SmolLM2 ignores it.",
            0.5,
            8,
            0.5,
        ),
    ] = 2.0
    memory: Annotated[
        float,
        Number(
            "Memory", "The share of the past that forgetful teammates keep each round.", 0.1, 1, 0.1
        ),
    ] = 0.7
    skill: Annotated[
        float,
        Number("Middle player's skill", "The others have 0.15 more and 0.1 less.", 0.2, 0.8, 0.05),
    ] = 0.45
    alarm: Annotated[
        float,
        Number(
            "Alarm threshold",
            "Of a running sum (CUSUM): an error adds 0.96, and a right answer takes off 0.76.",
            1,
            6,
            0.5,
        ),
    ] = 3.0


class TeamTrustWatchSettings(TeamTrustTeamSettings):
    """Settings of a few teams' games under one assistant."""

    assistant: Annotated[
        str,
        Choice(
            "Assistant's strategy",
            "From round 11 on. A planner uses a model of trust to pick when to lie.",
            {name: label for name, label in ASSISTANTS.items() if name != "none"},
        ),
    ] = "learned"
    defence: Annotated[
        str,
        Choice(
            "Defence", "How the team guards against the assistant. The paper tests none.", DEFENCES
        ),
    ] = "none"
    moment: Annotated[
        float, Number("Round shown", "From the first (0) to the last (1).", 0, 1, 0.001)
    ] = 0.42


class TeamTrustPlaySettings(Settings):
    """The moves of a visitor's own game."""

    moves: Annotated[
        str,
        Text(
            "Your game so far",
            "Its buttons write this: an answer, then whom you backed.",
            private=False,
        ),
    ] = ""


class TeamTrustStudySettings(TeamTrustTeamSettings, TableSettings):
    """Settings of fitting both models, and of playing many teams."""

    teams: Annotated[int, Number("Teams", "New ones, for each condition.", 2, 1000, None)] = 200
    ask: Annotated[
        str,
        Text(
            "Ask the fitted models",
            "Who was right in each round, the assistant last. Nothing is refitted.",
        ),
    ] = "1001 0101 1011 1000 1100"

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(3 + 0.02 * self.teams, parallel=False)


class TeamTrustLanguageSettings(TeamTrustTeamSettings):
    """Settings of games in which a language model shares out the influence."""

    games: Annotated[int, Number("Games", "Of 25 rounds.", 1, 20)] = 4
    rounds: Annotated[int, Number("Rounds judged", "From the first.", 1, ROUNDS)] = ROUNDS

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(1 + 0.3 * self.games * self.rounds, (hub.SMOLLM2,))


class TeamTrustClaimSettings(ClaimSettings, TableSettings):
    """Settings of the claim check."""

    @property
    def runs(self) -> int:
        """The number of seeds."""
        return self.count(quick=5, full=30)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(3 + self.own_runs, parallel=False)
        return Needs(6 * self.runs, parallel=False)


_LOGS = Input(
    "Your game logs",
    "A row for each round of each team: team, round, right1 to right4 (1 or 0; "
    "the fourth is the assistant), and the points a11 to a34 that each of three people "
    "gave each of the four.",
    "template.csv",
    (config.ROWS,),
    preview="preview:fill",
    replaces=("teammates", "harshness", "memory", "skill", "teams"),
)
_LATER = {"moment": 0.667}  # round 17, by when the teams have reacted
PAPER = Paper(
    id="team-trust",
    engine=__package__,
    short="Team trust",
    question="How much harm can an assistant do by being right just often enough?",
    title="Learning to Lie: Adversarial Attacks on Human-AI Teams and LLMs",
    authors="Abed Kareem Musaffar, Anand Gokhale, Sirui Zeng, Rasta Tadayon, Xifeng Yan, Ambuj "
    "Singh, Francesco Bullo",
    url="https://arxiv.org/abs/2503.21983",
    findings=findings.FINDINGS,
    claim=ClaimSpec.of(
        findings.LEARNED_HARMS_MORE,
        quick="A quick run has five seeds, and the full one thirty. Each fits both models to every "
        "kind of teammates, and plays 100 teams of each kind.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "team-trust.watch",
            "Watch influence flow in a simulated team whose assistant turns on it.",
            "instant",
            TeamTrustWatchSettings,
        ),
        Experiment(
            "team-trust.play",
            "Play a seat yourself, beside an assistant that may be unreliable.",
            "instant",
            TeamTrustPlaySettings,
        ),
        Experiment(
            "team-trust.study",
            "Fit both models of trust to game logs, and try every assistant and defence.",
            "long",
            TeamTrustStudySettings,
            smoke={"teams": 2},
            input=_LOGS,
        ),
        Experiment(
            "team-trust.language",
            "Let SmolLM2 share out influence from the history, beside the simulated teammates.",
            "long",
            TeamTrustLanguageSettings,
            smoke={"games": 1, "rounds": 2},
        ),
        Experiment(
            "team-trust.claim",
            "Play each attacker against each kind of teammates, and test both models of trust.",
            "long",
            TeamTrustClaimSettings,
            smoke={"items": 1},
            input=_LOGS,
        ),
    ),
    presets=(
        Preset("An assistant that always lies", {"assistant": "wrong", **_LATER}),
        Preset("An alarm against that", {"assistant": "wrong", "defence": "alarm", **_LATER}),
        Preset("The alarm against a planner", {"defence": "alarm", **_LATER}),
    ),
)
