"""What `mlw learn` prints, for people and as JSON."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlw_jax._core.arrays import Integers
from mlw_jax.data.model import Model
from mlw_jax.data.rules import Rules
from mlw_jax.data.settings import figures_of, title


class Outcome(NamedTuple):
    """Classes are numbered as in `model.classes`."""

    model: Model
    ys: Integers
    mistakes: int
    rules: Sequence[Rules] = ()  # for each class that has a learner
    holdout: tuple[Integers, Integers] | None = None  # the classes of those rows, and the predictions

    def __str__(self) -> str:
        model, rows = self.model, len(self.ys)
        if model._classes.several:
            aim = f"{len(model.classes):,} classes, each against the rest"
        else:
            aim = f"{model.classes[1]} is the positive label"
        counts = ", ".join(f"{label} ({count:,})" for label, count in self._counts().items())
        lines = [
            f"{rows:,} rows, {model.encoder.n:,} attributes, and {aim}",
            *self._beside_guessing(self.mistakes, self.ys),
            f"Rows of each class: {counts}",
        ]
        if self.holdout:
            ys, said = self.holdout
            lines += ["", f"On {len(ys):,} more rows, which were held out:"]
            lines += self._beside_guessing(int((said != ys).sum()), ys)
        for rules, right in zip(self.rules, self._right(), strict=True):
            lines += [
                f"\n{rules}\n",
                f"{len(rules)} rule(s), which agree with the learner on {rules.agreement:.2%} of the rows",
                f"and give the right label to {right:,} of {rows:,}",
            ]
        return "\n".join(lines)

    def as_json(self) -> str:
        model = self.model
        figures = figures_of(model.learner)
        figures |= {"rows": len(self.ys), "n": model.encoder.n, "mistakes": self.mistakes}
        figures["majority_mistakes"] = self._wrong_guesses(self.ys)
        figures["positive"] = None if model._classes.several else model.classes[1]
        figures["class_rows"] = self._counts()
        if self.holdout:
            ys, said = self.holdout
            figures |= {"holdout_rows": len(ys), "holdout_mistakes": int((said != ys).sum())}
            figures["holdout_majority_mistakes"] = self._wrong_guesses(ys)
        lists = [
            {"rules": [rule._asdict() for rule in rules.rules], "default": rules.default}
            | {"agreement": rules.agreement, "rules_right": right}
            for rules, right in zip(self.rules, self._right(), strict=True)
        ]
        if len(lists) == 1:
            figures |= lists[0]
        elif lists:
            figures["class_rules"] = dict(zip(self._counts(), lists, strict=True))
        return json.dumps(figures, default=str)

    def _counts(self) -> dict[str, int]:
        counts = np.bincount(self.ys, minlength=len(self.model.classes)).tolist()
        return dict(zip(map(str, self.model.classes), counts, strict=True))

    def _commonest(self) -> int:
        return int(np.bincount(self.ys).argmax())

    def _wrong_guesses(self, ys: Integers) -> int:
        return int((ys != self._commonest()).sum())

    def _beside_guessing(self, mistakes: int, ys: Integers) -> list[str]:
        counts = {
            title(self.model.learner): mistakes,
            f"always guessing {self.model.classes[self._commonest()]}": self._wrong_guesses(ys),
        }
        return [f"{count:>9,} mistakes ({count / len(ys):6.2%}) by {who}" for who, count in counts.items()]

    def _right(self) -> list[int]:
        """For each list, the rows that it labels rightly."""
        return [
            int(((rules.predictions == self.model.classes[positive]) == (self.ys == positive)).sum())
            for rules, positive in zip(self.rules, self.model._classes.positives, strict=False)
        ]
