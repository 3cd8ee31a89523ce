"""`prefix-memory.claim` on a user's labelled texts."""

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Steps
from backend.core.contract.settings import Upload
from backend.core.models import tuning
from backend.core.models.verbalizer import Verbalizer
from backend.core.stats import pairing
from backend.core.stats.design import mean_of
from backend.core.stats.own_data import (
    FileSplit,
    OwnDataCheck,
    OwnDataOutcome,
    TunedOption,
)
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook
from backend.engines.prefix_memory import comparison, data, few_shot
from backend.engines.prefix_memory.architectures import FAMILIES
from backend.engines.prefix_memory.data import IntentExample, IntentTask
from backend.engines.prefix_memory.findings import LORA, MEMORY, ON_OWN_DATA, PREFIX, UNTRAINED
from backend.engines.prefix_memory.spec import PrefixMemoryClaimSettings

QUICK_TEXTS = 60  # of all labels together


def run(settings: PrefixMemoryClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Split each label's texts, tune each method's learning rate, and judge accuracy."""
    scorer = yield from tuning.load(settings.model, FAMILIES)
    groups, notes = data.read(scorer, upload, settings)
    pools, tuned, tested = [], [], []
    for label, (name, texts) in enumerate(groups.items()):
        if len(texts) < 3:
            raise InputError(f"A test takes three texts of each label. {quote(name)} has fewer.")
        split = FileSplit.of(texts, "text", settings, QUICK_TEXTS // len(groups))
        examples = [IntentExample(text, data.prompt(scorer, text), label) for text in texts]
        pools.append([examples[row] for row in split.train])
        tuned += [examples[row] for row in split.tuning]
        tested += [examples[row] for row in split.test]
    labels = Verbalizer(scorer, list(groups))

    def draw(seed: int) -> IntentTask:
        rng = pairing.stream(seed, "shots")
        shots = [pool[i] for pool in pools for i in rng.permutation(len(pool))[: settings.shots]]
        return IntentTask(labels, shots, tuned + tested, upload.source, [])

    sample = HeldOutSample("text", len(tested), 0.3, sum(map(len, groups.values())))
    notes.append(
        f"Of the file's {counted(sample.available, 'text')}, each seed trains on "
        f"{number(len(draw(0).train))}. Tuning uses {number(len(tuned))}, and the test "
        f"{counted(len(tested), 'other')}."
    )
    check = OwnDataCheck(settings, upload.source, sample, notes)
    methods = comparison.HintedMethods(scorer, draw, settings.own_steps, {}, settings.rank)
    book = Scorebook(methods.measures)
    options: dict[str, TunedOption | None] = {
        name: TunedOption(few_shot.RATE, few_shot.learning_rate(settings.model, name))
        for name in (MEMORY, PREFIX, LORA)
    }
    yield from check.tune(book, options | {UNTRAINED: None}, range(len(tuned)))
    study = check.study(book, check.design(range(len(tuned), len(tuned) + len(tested))))
    by_probability = {"in the right label's probability": mean_of(comparison.PROBABILITY)}
    study = study.measuring(study.design.metric, by_probability)
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
