"""Leap promises only its law on another JAX or device, so its rows from there cannot convict any code."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import mlw_jax as mlw
from mlw_jax.engines.choice import ENGINES
from mlw_jax.sweeps.local import Local
from mlw_jax.sweeps.store import Store

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]

HERE = Local().machine()
ELSEWHERE = {
    "jax": HERE | {"versions": HERE["versions"] | {"jax": "0.0.1"}},
    "device": HERE | {"device": "abacus"},
    "unknown": {},
}
NO_PROOF = r"cannot be shown that the learner 'Mine' .* leap .* new name, or use a new results folder"


class Mine(mlw.Rivest):
    pass


def sweep(out, engine="leap", seeds=2):
    setting = Mine(1), mlw.Bernoulli(8, 0.3), mlw.DecisionList.parse("x1:1 x2:1")
    return mlw.sweep(*setting, seeds, 100, 1000, engine, out)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Copies an engine's rows to a folder, with no digest that could be compared."""
    sweep(first := tmp_path_factory.mktemp("first"), ["scan", "leap"])
    [rows] = Store(first).tables()

    def store(folder, engine, machine, altered=False):
        own = rows.filter(pc.equal(rows["engine"], engine))
        mistakes = pc.add(own["mistakes"], pa.scalar(int(altered)))
        Store(folder).add(own.set_column(own.column_names.index("mistakes"), "mistakes", mistakes), machine)

    return store


@pytest.mark.parametrize("cause", ELSEWHERE)
def test_other_draws_from_elsewhere_are_not_blamed_on_the_code(store, tmp_path, cause):
    store(tmp_path, "leap", ELSEWHERE[cause], altered=True)
    with pytest.raises(ValueError, match=NO_PROOF) as refusal:
        sweep(tmp_path, seeds=3)
    assert "has changed" not in str(refusal.value)
    assert len(mlw.read_results(tmp_path)) == 2


def test_the_same_draws_from_elsewhere_show_that_the_code_is_the_same(store, tmp_path):
    store(tmp_path, "leap", ELSEWHERE["jax"])
    assert len(sweep(tmp_path, seeds=3)) == 3


def test_other_draws_from_here_show_that_it_has_changed(store, tmp_path):
    store(tmp_path, "leap", HERE, altered=True)
    with pytest.raises(ValueError, match="'Mine' has changed"):
        sweep(tmp_path)


def test_rows_of_scan_vouch_for_the_code_and_a_warning_says_so(store, tmp_path):
    store(tmp_path, "leap", ELSEWHERE["device"], altered=True)
    store(tmp_path, "scan", ELSEWHERE["device"])
    with pytest.warns(RuntimeWarning, match="learner 'Mine' .* taken to be unchanged"):
        assert len(sweep(tmp_path, seeds=3)) == 3
    assert len(sweep(tmp_path, seeds=4)) == 4  # the folder now has a digest from here


def test_rows_of_scan_from_elsewhere_must_be_the_same(store, tmp_path):
    store(tmp_path, "leap", ELSEWHERE["device"])
    store(tmp_path, "scan", ELSEWHERE["device"], altered=True)
    with pytest.raises(ValueError, match=r"'Mine' has changed.* floats or its random numbers"):
        sweep(tmp_path)


@pytest.mark.parametrize("has_digests", [True, False])
def test_rows_of_an_older_leap_are_kept_apart_and_refuse_nothing(store, tmp_path, monkeypatch, has_digests):
    if has_digests:
        sweep(tmp_path)
    else:
        store(tmp_path, "leap", HERE, altered=True)
    old = ENGINES["leap"].behaviour_version
    monkeypatch.setattr(ENGINES["leap"], "behaviour_version", old + 1)
    assert sweep(tmp_path).behaviour_version.tolist() == [old + 1] * 2
    for by in (None, "learner"):
        summary = mlw.summarise(tmp_path, by)
        assert summary[["behaviour_version", "runs"]].to_numpy().tolist() == [[old, 2], [old + 1, 2]]
