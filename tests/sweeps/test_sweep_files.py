"""Sweep files: what they declare, and how a mistake in one is reported."""

import pytest

import mlw_jax as mlw
from mlw_jax import DecisionList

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
