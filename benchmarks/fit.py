"""Fit the classifiers of statements: `python -m benchmarks.fit`, with the extra `fitting`.

The sentences and pairs in `benchmarks/training` were written and labelled by a model.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import django
import numpy as np
import regex
from numpy.typing import NDArray

from soulkeep.lib.chunks import chunks
from soulkeep.lib.terminal import say

TRAINING = Path(__file__).with_name("training")
# Inverse strengths of the penalty, by cross-validation and on the development sets.
SENTENCES, MATTERS, PAIRS, MEASURES = 0.006, 0.02, 0.002, 0.1
# A pair's few measures would be lost among its many dimensions, so they are penalised less.
MEASURES_SCALE = 8
# The written pairs are hard ones. In use most are on different matters, as these are.
RANDOM_PAIRS = 500
CHANGING = {"replaces", "amends"}

Row = list[str]


def rows_of(name: str) -> list[Row]:
    return [line.split("\t") for line in (TRAINING / f"{name}.tsv").read_text("utf-8").splitlines()]


def with_slips(rows: Sequence[Row], dice: Random) -> Iterator[tuple[str, str]]:
    """Each sentence, and some again as they are typed in haste."""
    for label, _, text in rows:
        yield label, text
        if dice.random() < 0.3:
            hasty = regex.sub(r"[.,!?']", "", text.lower())
            slip = dice.randrange(2 * len(hasty))
            yield label, hasty[:slip] + hasty[slip + 1 :]


def fitted(
    name: str,
    features: Sequence[NDArray[Any]],
    labels: Sequence[str],
    strength: float,
    lead: int = 0,
) -> dict[str, NDArray[Any]]:
    """A row of weights for each label, with the scaling folded in and the intercept last."""
    from sklearn.linear_model import LogisticRegression

    values = np.array(features, np.float64)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread < 1e-5] = 1  # A measure that never varies gets no weight.
    spread[:lead] /= MEASURES_SCALE
    model = LogisticRegression(C=strength, max_iter=500).fit((values - mean) / spread, labels)
    slopes = model.coef_ / spread
    weights = np.column_stack([slopes, model.intercept_ - slopes @ mean])
    if len(weights) == 1:  # Of two labels, only the second is given weights.
        weights = np.vstack([np.zeros_like(weights), weights])
    say(f"{name}: {len(labels):,} examples")
    return {name: weights.astype(np.float32), f"{name}.labels": model.classes_.astype(str)}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")
    django.setup()
    from memory.facts import classifiers
    from memory.facts.classifiers import (
        matter_features,
        pair_features,
        pair_measures,
        sentence_features,
    )
    from memory.facts.comparing import Comparer
    from memory.facts.sifting import likeliest_kind

    dice, comparer = Random(1), Comparer()
    person, agent = (list(with_slips(rows_of(name), dice)) for name in ("person", "agent"))
    pairs, closings, matters = map(rows_of, ("pairs", "closings", "matters"))
    texts = [text for _, *row in [*person, *agent, *pairs, *closings, *matters] for text in row]
    read = {s.text: s for chunk in chunks(texts, 32) for s in comparer.sentences(chunk)}

    lasting = [(label[-1], text) for label, text in person if label[-1].isdigit()]
    for rows, label, count in [(pairs, "apart", RANDOM_PAIRS), (closings, "open", len(closings))]:
        drawn = [(dice.choice(rows)[1], dice.choice(rows)[2]) for _ in range(count)]
        far = [(a, b) for a, b in drawn if comparer.similarities([a], [b])[0, 0] < 0.4]
        rows += [[label, *pair] for pair in far]

    weights: dict[str, Any] = classifiers.weights()  # In place, as pairs are judged by matters.
    features = [matter_features(read[text]) for _, text in matters]
    weights |= fitted("matters", features, [row[0] for row in matters], MATTERS)
    kinds = [(label.rstrip("123"), text) for label, text in person]

    def fit_sentences(name: str, examples: Sequence[tuple[str, str]]) -> None:
        features = [sentence_features(read[text]) for _, text in examples]
        weights.update(fitted(name, features, [label for label, _ in examples], SENTENCES))

    fit_sentences("agent", agent)
    fit_sentences("importance", lasting)
    fit_sentences("person", kinds)
    # The later of a pair is lasting too, and shows how a change is worded. That fit says its kind.
    changes = [
        read[later] for label, _, later in pairs if label in CHANGING and "User " not in later
    ]
    fit_sentences("person", kinds + [(likeliest_kind(s), s.text) for s in changes])
    measures = [pair_measures(read[a], read[b]) for _, a, b in closings]
    weights |= fitted("closings", measures, [row[0] for row in closings], MEASURES)
    features = [pair_features(read[a], read[b]) for _, a, b in pairs]
    weights |= fitted("pairs", features, [row[0] for row in pairs], PAIRS, len(measures[0]) + 2)
    np.savez_compressed(Path(classifiers.__file__).with_name(classifiers.WEIGHTS), **weights)


if __name__ == "__main__":
    main()
