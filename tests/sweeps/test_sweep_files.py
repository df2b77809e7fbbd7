"""Sweep files: what they declare, and how a mistake in one is reported."""

from collections.abc import Sequence

import pytest

import mlw_jax as mlw
from mlw_jax import DecisionList, Junta, Threshold, registry

CLEAN = """\
seeds = 100
patience = 10_000_000

[[learners]]
name = "rivest"

[[learners]]
name = "mlw"
depth = [3, 4]
alpha = [
  1.5,
  "4/3",
]

[[environments]]
name = "bernoulli"
n = [20, 200]
p = 0.5

[[targets]]
layer_sizes = [1, 2, 3, 4]
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "spec.toml").write_bytes(text.encode(encoding))
        return mlw.read_sweep(tmp_path / "spec.toml")

    return read


def test_a_list_is_an_axis(read):
    assert read(CLEAN) == {
        "learners": [mlw.Rivest(), *(mlw.MultiLayeredWinnow(d, a) for d in (3, 4) for a in (1.5, "4/3"))],
        "environments": [mlw.Bernoulli(20, 0.5), mlw.Bernoulli(200, 0.5)],
        "targets": [DecisionList.from_layer_sizes([1, 2, 3, 4])],
        "seeds": 100,
        "patience": [10**7],
        "max_trials": [5 * 10**7],
        "engine": ["auto"],
        "curve": False,
        "equivalent": False,
        "error": False,
        "loss": None,
    }


@pytest.mark.parametrize(
    ("table", "targets"),
    [
        ("layer_sizes = [[1], [1, 2]]", ["x1:1", "x1:0 x2:1 x3:1"]),
        ('text = ["x2:1", "x1:0, x9:1"]', ["x2:1", "x1:0 x9:1"]),
        ("random = 2\nr = 5\ndepth = 3", [DecisionList.random(5, 5, 3, s).text for s in (0, 1)]),
        (
            "random = 1\nr = [4, 5]\ndepth = 3\nn = 20\nseed = 9",
            [DecisionList.random(20, r, 3, 9).text for r in (4, 5)],
        ),
    ],
)
def test_targets_are_layer_sizes_or_text_or_random(read, table, targets):
    assert [
        target.text for target in read(CLEAN.replace("layer_sizes = [1, 2, 3, 4]", table))["targets"]
    ] == targets


@pytest.mark.parametrize(
    ("table", "targets"),
    [
        ('name = "threshold"\nr = [1, 10]\nk = 20', [Threshold.at_least(r, 20) for r in (1, 10)]),
        (
            'name = "threshold"\nweights = [2, -1]\nthreshold = [1, 2]',
            [Threshold([2, -1], t) for t in (1, 2)],
        ),
        (
            'name = "Threshold"\nweights = [[2, 1], [1, 3]]\nthreshold = 2\nattributes = [7, 4]',
            [Threshold(weights, 2, [7, 4]) for weights in ([2, 1], [1, 3])],
        ),
        ('name = "threshold"\ntext = "2 of x1..x3"', [Threshold.at_least(2, 3)]),
        ('name = "junta"\nattributes = [0, 4]\ntable = [0, 1, 0, 0]', [Junta([0, 4], [0, 1, 0, 0])]),
        ('name = "junta"\nk = [2, 3]', [Junta.parity(2), Junta.parity(3)]),
        (
            'text = ["x1 xor x2", "-x1 >= 0", "x1:1"]',
            [Junta.parity(2), Threshold([-1], 0), DecisionList([0], [1])],
        ),
    ],
)
def test_the_keys_of_a_named_target_choose_its_constructor(read, table, targets):
    assert read(CLEAN.replace("layer_sizes = [1, 2, 3, 4]", table))["targets"] == targets


@pytest.mark.slow
def test_random_counts_the_seeds_of_any_kind(read):
    table = 'name = ["threshold", "junta"]\nrandom = 2\nn = 6\nk = 3\nseed = 9'
    expected = [kind.random(6, 3, seed=seed) for kind in (Threshold, Junta) for seed in (9, 10)]
    assert read(CLEAN.replace("layer_sizes = [1, 2, 3, 4]", table))["targets"] == expected


def test_any_class_may_have_constructors_and_take_sequences(read, monkeypatch):
    class Mean(mlw.Bernoulli):
        constructors = ("of",)

        @classmethod
        def of(cls, chances: "Sequence[float] | float"):
            return cls(20, sum(chances) / len(chances) if isinstance(chances, Sequence) else chances)

    monkeypatch.setattr(registry, "_ADDED", [Mean])
    for chances, means in {"0.5": [0.5], "[0.5, 0]": [0.25], "[[0.5, 0], [1]]": [0.25, 1]}.items():
        text = CLEAN.replace('"bernoulli"\nn = [20, 200]\np = 0.5', f'"mean"\nchances = {chances}')
        assert [environment.p for environment in read(text)["environments"]] == means


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            'name = "threshold"\nr = 2',
            r"line 20, .*k is missing: threshold takes \(weights, threshold\) or \(r, k",
        ),
        ('name = "threshold"\nr = 2\nk = 3\nweights = [1]', "line 24, .*weights does not go with"),
        ('name = "threshold"\nwieghts = [1]', "line 22, .*Did you mean 'weights'"),
        ('name = "threshold"\nweights = [1, 0.5]\nthreshold = 1', "line 22, .*each of weights must be"),
        ('name = "threshold"\nweights = 1\nthreshold = 1', "line 22, .*weights must be a list"),
        ('name = "threshold"\nr = 2\nk = 21', "line 20, .*target uses x21"),
        ('name = "threshold"\ntext = "x1:1"', "line 22, .*text must be like"),
        ('name = "junta"\nn = 5\nk = 3', "line 20, .*random is missing"),
        ('name = "junta"\nrandom = 10_001\nn = 5\nk = 3', "line 22, .*random must be"),
        ('name = "junta"\nattributes = [0]\ntable = [0, 1, 1]', "line 23, .*table must have shape"),
        ("r = 2\nk = 3", "line 22, .*k needs the name of a class beside it: junta or threshold"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_in_a_named_target_is_refused_with_its_place(read, table, message):
    with pytest.raises((ValueError, TypeError), match=rf"spec\.toml.*{message}"):
        read(CLEAN.replace("layer_sizes = [1, 2, 3, 4]", table))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("[[targets]]", "[targets]").replace("layer_sizes", "layer-sizes"),
        CLEAN.replace("10_000_000", "1e7"),
    ],
    ids=["windows", "capitals", "one table", "exponent"],
)
def test_a_file_as_people_type_it_means_the_same(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", r"line 1: unknown key 'seed'\. Did you mean 'seeds'"),
        ("[[targets]]", "[[target]]", "line 20: unknown key 'target'. Did you mean 'targets'"),
        (
            '"mlw"',
            '"hybird"',
            r"line 8, \[\[learners]] table 2: unknown learner 'hybird'. Did you mean 'hybrid'",
        ),
        ("alpha", "aplha", "line 10, .*unknown key 'aplha' for mlw. Did you mean 'alpha'"),
        ('"rivest"', '"rivest"\nalpha = 2', "line 6, .*table 1: unknown key 'alpha' for rivest"),
        ('name = "rivest"', 'nmae = "rivest"', "line 5, .*Did you mean 'name'"),
        ('name = "rivest"', "", "line 4, .*name is missing"),
        ("1.5", "0.5", "line 10, .*alpha must be greater than 1, not 0.5"),
        ("[3, 4]", '"deep"', "line 9, .*depth must be a whole number"),
        ("[3, 4]", "[]", "line 9, .*depth is an empty list"),
        ("p = 0.5", "p = 5", "line 18, .*p must be between 0 and 1"),
        ("p = 0.5", "p = 0.5\nP = 0.1", "P is given twice"),
        ("p = 0.5", "", "line 15, .*p is missing"),
        ("p = 0.5", "p = 0,5", "not valid TOML.*line 18"),
        ("p = 0.5", "p = 0.5\nseeds = 3", "line 19, .*seeds belongs at the top"),
        ("seeds = 100", "seeds = []", "line 1: seeds is an empty list"),
        ("seeds = 100", "seeds = true", "line 1: seeds must be a whole number"),
        ("seeds = 100", "seeds = 6_000_000", "60,000,000 runs, and the limit is"),
        ("seeds = 100", 'engine = "lep"', "line 1: unknown engine 'lep'. Did you mean 'leap'"),
        ("seeds = 100", "curve = 1", "line 1: curve must be true or false"),
        ("seeds = 100", "format_version = 2", "line 1: format_version is 2"),
        ("10_000_000", "[5, 0]", "line 2: patience must be"),
        ("[1, 2, 3, 4]", "[1, 20]", r"line 2\d, \[\[targets]] table 1: target uses x21"),
        ("[1, 2, 3, 4]", "[1, 0]", "line 21, .*each of layer_sizes"),
        ("[1, 2, 3, 4]", '[1]\ntext = "x1:1"', "line 2., .*exactly one of"),
        ("layer_sizes = [1, 2, 3, 4]", "random = 3\nr = 4\ndepth = 5", "line 23, .*depth must be"),
        ("[[targets]]\nlayer_sizes = [1, 2, 3, 4]", "", r"there is no \[\[targets]] table"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_refused_with_its_place(read, old, new, message):
    with pytest.raises((ValueError, TypeError), match=rf"spec\.toml.*{message}"):
        read(CLEAN.replace(old, new))


def test_another_encoding_is_named_as_the_cause(read):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(CLEAN, "utf-16")
