"""How often the word list, and the classifier, name a sentence's feeling.

With `--fit`, the classifier is first fitted again, which needs the extra `fitting`.
"""

import os
import sys
from pathlib import Path

import django
import numpy as np

FOLDER = Path(__file__).parent


def labelled(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (FOLDER / name).read_text("utf-8").splitlines()]


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")
    django.setup()
    from memory.learning.language import feeling_model as model
    from memory.learning.language import sentiment

    model.features_of("Ready?", download=True)
    if "--fit" in sys.argv:
        from sklearn.linear_model import LogisticRegressionCV

        rows, labels = labelled("training/feelings.tsv"), list(model.FEELINGS)
        fitted = LogisticRegressionCV(Cs=[3, 10, 30, 100], fit_intercept=False, max_iter=2000).fit(
            [model.features_of(text) for _, text in rows], [labels.index(name) for name, _ in rows]
        )
        np.save(model.WEIGHTS, fitted.coef_.T.astype(np.float16))
    rows = labelled("feelings/test.tsv")
    for reader, read in [("word list", sentiment.marker_of), ("classifier", model.classified)]:
        right = np.mean([read(text).label == label for label, text in rows])
        calm = np.mean([read(text).label == label for label, text in rows if label == "neutral"])
        print(f"{reader}: {right:.2f} of {len(rows)}; of the neutral ones, {calm:.2f}")  # noqa: T201


if __name__ == "__main__":
    main()
