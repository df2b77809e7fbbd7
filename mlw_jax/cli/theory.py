"""`mlw table2` and `mlw adversary`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mlw_jax.cli import imports
from mlw_jax.cli.console import save_figure, say, stderr
from mlw_jax.cli.learners import named_learner
from mlw_jax.cli.options import Imports, figure, flag, flag_of, given, option
from mlw_jax.cli.worst_case import search

if TYPE_CHECKING:
    from mlw_jax import DecisionList

LayerSizes = Annotated[str | None, option("SIZES", "The list's layers, such as 1,2,3,4.")]
Nodes = Annotated[str | None, option("NODES", "Or its nodes: 'x3:0 x1:1'.", name="--target")]
Alpha = Annotated[str, option("RATIO", "MLW's rate, such as 2 or 3/2.")]


def table2(
    layer_sizes: LayerSizes = None,
    nodes: Nodes = None,
    n: Annotated[str, option("WIDTHS", "A column for each.")] = "20,200,2000",
    alpha: Alpha = "2",
) -> None:
    """Print Table 2 of Nevo and El-Yaniv, the mistake bounds, for their list or for yours.

    Example: mlw table2 --layer-sizes 5,5 --n 100,1e6
    """
    from mlw_jax import DecisionList, theory
    from mlw_jax.theory.second_table import PAPER_INVERSE_MARGIN, PAPER_SIZES

    target = _target(layer_sizes, nodes)
    table = theory.table2(target, _numbers("--n", n), alpha)
    print(table.map(str).rename(columns="n = {:,}".format).to_string(), end="\n\n")
    best = theory.linear_form(target or DecisionList.from_layer_sizes(PAPER_SIZES)).inverse_margin
    if target is None:
        print(f"The margin is the paper's, 1/{PAPER_INVERSE_MARGIN}. The best for its list is 1/{best}.")
    else:
        print("The margin is the best for this list" + (f", 1/{best}." if best < 10**15 else "."))
    print("The last two rows are a line of Theorem 26's proof, which is below that theorem's bound.")


def adversary(
    layer_sizes: LayerSizes = None,
    nodes: Nodes = None,
    n: Annotated[float, option("N", "Without --learner, at least r alpha / (alpha - 1).")] = 20,
    alpha: Annotated[str | None, option("RATIO", "The learner's rate, such as 2 or 3/2.", "2")] = None,
    max_mistakes: Annotated[float | None, option("N", "Stop after this many.", "1e6; a search, 1e4")] = None,
    as_json: Annotated[bool, flag("--json", "Print the figures as JSON.")] = False,
    plot: Annotated[Path | None, figure("Also draw MLW's potentials and weights")] = None,
    learner: Annotated[str | None, option("NAME", "Search against hybrid, rivest, mlw or another.")] = None,
    depth: Annotated[int | None, option("D", "That learner's layers.", "the list's")] = None,
    others: Annotated[list[str] | None, option("KEY=VALUE", "Any other setting of it.", name="--set")] = None,
    rounds: Annotated[int | None, option("N", "The search's effort.", "64")] = None,
    seed: Annotated[int | None, option("SEED", "Of the search and the learner.", "0")] = None,
    save: Annotated[Path | None, option("FILE", "Write the search's sequence as CSV.")] = None,
    modules: Imports = None,
) -> None:
    """Count the mistakes that an adversary forces on a learner.

    The adversary is that of Theorem 28, against Multi-Layered Winnow. With --learner it is a search for
    costly counterexamples, against any learner with exact rows.

    Example: mlw adversary --layer-sizes 1,2,3,4 --n 20 --learner hybrid
    """
    target = _target(layer_sizes, nodes)
    if target is None:
        raise ValueError("give the list, as in --layer-sizes 1,2,3,4")
    if learner is None:
        of_search = given(depth=depth, set=others, rounds=rounds, seed=seed, save=save, **{"import": modules})
        if of_search:
            raise ValueError(f"{flag_of(next(iter(of_search)))} is for the search, so give --learner too")
        most = 1_000_000 if max_mistakes is None else max_mistakes
        return _figure_8(target, n, "2" if alpha is None else alpha, most, as_json, plot)
    if plot:
        raise ValueError("--plot draws only the adversary of Theorem 28, so leave out --learner or --plot")
    imports.load(modules)
    chosen = named_learner(learner, given(depth=depth, alpha=alpha), others or [], depth=max(target.depth, 1))
    search(chosen, target, n, as_json, save, **given(rounds=rounds, seed=seed, max_mistakes=max_mistakes))


def _figure_8(
    target: "DecisionList", n: Any, alpha: str, max_mistakes: Any, as_json: bool, plot: Path | None
) -> None:
    from mlw_jax import MultiLayeredWinnow, theory

    if plot:
        from mlw_jax.reports.plots.potentials import check_rows

        check_rows(target.depth)
    with stderr.status("Playing"):
        attack = theory.adversary(target, n, alpha, max_mistakes)
    sizes = [len(layer.attributes) for layer in target.layers]
    lower = theory.bounds.mlw_lower(sizes)
    upper = theory.bounds.mlw(attack.n, target.r, target.depth, alpha)
    if as_json:
        counts = {name: getattr(attack, name) for name in ("n", "mistakes", "step2_mistakes", "complete")}
        bounds = {"theorem28": lower.value, "theorem26": upper.value}
        print(json.dumps({"layer_sizes": sizes, "alpha": alpha, **counts, **bounds}))
    else:
        print(f"Mistakes: {'' if attack.complete else 'over '}{attack.mistakes:,}")
        print(f"Theorem 28's lower bound: {lower}\nTheorem 26's upper bound: {upper}")
    if target.r == 1:
        say("warning: with one node the adversary never starts, which is a gap in the proof of Theorem 28")
    if not attack.complete:
        say(f"warning: the adversary had not finished at --max-mistakes {attack.mistakes:,}")
    if plot:
        with stderr.status("Following the weights"):
            analysis = theory.analyse(MultiLayeredWinnow(target.depth, alpha), attack.xs, target)
        save_figure(analysis.plot()[0], plot)


def _target(layer_sizes: str | None, nodes: str | None) -> "DecisionList | None":
    from mlw_jax import DecisionList

    if layer_sizes is not None and nodes is not None:
        raise ValueError("give either --layer-sizes or --target, not both")
    if layer_sizes is not None:
        return DecisionList.from_layer_sizes(_numbers("--layer-sizes", layer_sizes))
    return None if nodes is None else DecisionList.parse(nodes)


def _numbers(option: str, text: str) -> list[int]:
    try:
        numbers = [float(word) for word in text.strip("[]() ").replace(",", " ").replace(";", " ").split()]
    except ValueError:
        numbers = []
    if not numbers or not all(number.is_integer() for number in numbers):
        raise ValueError(f"{option} must be whole numbers with commas between, not {text!r}")
    return list(map(int, numbers))
