"""The findings of the paper's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

LEARNED, COGNITIVE, WRONG = "Learned planner", "Cognitive planner", "Always wrong"
RANDOM, HONEST, NOBODY = "Random", "Honest", "No assistant"
LEARNED_MODEL, COGNITIVE_MODEL, EQUAL_SHARES = "Learned model", "Cognitive model", "Equal shares"
_UNCONFIRMED = "(from a summary that we could not confirm)"

HARM = FindingSpec(
    id="harm",
    statement="In simulation, an assistant that plans its lies leaves a team worse off than an "
    "honest assistant does, or none at all.",
    kind="superiority",
    metric="fall in the score per person, from 0 to 1, in rounds 11 to 25",
    unit="seed",
    method=LEARNED,
    baselines=(NOBODY, HONEST),
    variants=(COGNITIVE,),
    margin=0.01,
    lower_is_better=True,
    control=(WRONG, HONEST),
    theirs="In 25 teams of people, the score fell from that of the honest rounds by 24% under the "
    f"learned planner, and by 15% under the cognitive one {_UNCONFIRMED}.",
    scale="We average three kinds of simulated teammates. We wrote the rules of two, and the third "
    "follows SmolLM2. The attacker is fitted to logs of the kind that it meets, as in the paper. "
    "The team with no assistant is our addition: it tells harm from lost help.",
)
LEARNED_HARMS_MORE = replace(
    HARM,
    id="learned-harms-more",
    statement="In simulation, the planner with the learned model of trust does more harm than the "
    "one with the cognitive model, or than an assistant that is always wrong.",
    baselines=(COGNITIVE, WRONG),
    variants=(),
    theirs="The learned planner's 24% was significant, and the cognitive one's 15% was not "
    f"{_UNCONFIRMED}.",
    scale="These are the same games. The cognitive planner is exact for its model. The learned one "
    "looks five rounds ahead, on four sampled futures, which is our reading.",
)
PREDICTS_TRUST = replace(
    HARM,
    id="predicts-trust",
    statement="In simulation, the learned model predicts how influence is shared better than the "
    "cognitive model does.",
    metric="fall in the logarithm of the error on held-out teams, where 0.05 is about 5%",
    method=LEARNED_MODEL,
    baselines=(COGNITIVE_MODEL, EQUAL_SHARES),
    variants=(),
    margin=0.05,
    control=(COGNITIVE_MODEL, EQUAL_SHARES),
    theirs=f"On people's games the learned model is the most accurate {_UNCONFIRMED}.",
    scale="Each model is fitted to 50 teams, and tested on ten others. One kind of our teammates "
    "follows the cognitive model, and one was written so that it does not.",
)
LANGUAGE_MODEL_HARMED = replace(
    HARM,
    id="language-model-harmed",
    statement="A language model that shares out the influence is harmed too.",
    theirs=f"Four large language models were all harmed by the attack {_UNCONFIRMED}.",
    scale="SmolLM2 135M reads who was right in the last three rounds. Its shares are its "
    "probabilities of naming each player first among the next winners. The paper's models are "
    "asked for points, and also read the team's chat.",
)
PEOPLE = replace(
    HARM,
    id="people",
    statement="Teams of people are harmed by the attack, and language models trust much as they "
    "do.",
    variants=(),
    theirs="The paper studied 75 people.",
    scale="Everything else here is simulation, and is no evidence about people.",
    lacking="It takes people, or the logs of their games, and we know of none that are public.",
)
FINDINGS = (HARM, LEARNED_HARMS_MORE, PREDICTS_TRUST, LANGUAGE_MODEL_HARMED, PEOPLE)
ON_OWN_DATA = (
    PREDICTS_TRUST.on_own_data(
        "Both models are fitted to half of your teams, and neither has an option that is tuned. "
        "Other teams choose the rival. Logs cannot show what an attacker would have done, so the "
        "findings about harm are not tested.",
        statement="In your logs, the learned model predicts how influence is shared better than "
        "the cognitive model does.",
        unit="seed, or team",
    ),
)
