"""`mlw adversary --learner`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlw_jax.cli.console import check_writable, say, stderr

if TYPE_CHECKING:
    from mlw_jax import DecisionList
    from mlw_jax._core.protocols import Learner
    from mlw_jax.theory import Lesson


def search(
    learner: "Learner", target: "DecisionList", n: Any, as_json: bool, save: Path | None, **options: Any
) -> None:
    """`options` are those of `worst_case` that the user gave."""
    check_writable("--save", save)

    from mlw_jax import theory
    from mlw_jax._core.capabilities import offers
    from mlw_jax.data.settings import figures_of, title
    from mlw_jax.learners.base import HasMistakeBound
    from mlw_jax.learners.depths import suited_to

    learner = suited_to(target, learner)
    with stderr.status("Searching"):
        lesson = theory.worst_case(learner, target, n, **options)
    n = lesson.xs.shape[1]
    bound = learner.mistake_bound(n, target) if offers(learner, HasMistakeBound) else None
    if as_json:
        figures = figures_of(learner) | {"target": target.text, "n": n}
        figures |= {"seed": options.get("seed", 0), "mistakes": lesson.mistakes}
        figures |= {"equivalent": lesson.equivalent, "bound": getattr(bound, "value", bound)}
        print(json.dumps(figures, default=str))
    else:
        print(f"Learner: {title(learner)}")
        print(f"Mistakes: {'over ' if lesson.equivalent is False else ''}{lesson.mistakes:,}")
        print(f"Upper bound: {'none is known for this learner and list' if bound is None else bound}")
    if lesson.equivalent is False:
        say(f"warning: the learner was still making mistakes at --max-mistakes {lesson.mistakes:,}")
    if lesson.equivalent is None:
        say("warning: the oracle reached its limit, so the sequence might go on")
    if save:
        _save(lesson, save)


def _save(lesson: "Lesson", path: Path) -> None:
    """A row a mistake, with the columns x1, x2, ... and y."""
    import io

    import numpy as np

    from mlw_jax.io.files import write_whole

    header = ",".join([*(f"x{j + 1}" for j in range(lesson.xs.shape[1])), "y"])
    rows = np.column_stack([lesson.xs, lesson.ys.astype(bool)])
    text = io.BytesIO()
    np.savetxt(text, rows, fmt="%d", delimiter=",", header=header, comments="")
    write_whole(path, text.getvalue())
