"""Labels, scores, several classes and the holdout."""

import json
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import data
from tests import FORMATS, reference
from tests.data.test_data_models import MLW, assert_same, days, one_hot

CENSUS = "30, clerk, <=50K\n45, manager, >50K\n28, clerk, <=50K\n51, manager, >50K\n"


def outings():
    frame, labels = days()
    return frame, pd.Series(np.where(frame.wind == "high", "sail", np.where(labels == "yes", "walk", "read")))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_label_that_nearly_equals_the_positive_one_never_counts_as_negative(command, folder):
    Path("census.data").write_text(CENSUS + CENSUS.replace("\n", ".\n"))
    for name in ("learn", "compare"):
        status, out, err = command(name, "census.data", "--learner", "winnow", "--positive", ">50K")
        assert (status, out) == (2, "")
        assert "its label '>50K.' nearly equals the positive '>50K'. Spell the two alike" in err


@pytest.mark.parametrize("twins", [("a", "A"), ("1.1", "1.10"), ("7", "007")])
def test_labels_that_may_be_two_codes_are_never_merged(twins):
    with pytest.raises(ValueError, match="count as one: merge them, or rename one"):
        data.Model.start(MLW, np.eye(3), [*twins, "b"])


def test_a_first_partial_fit_too_short_to_fix_the_encoding_is_refused():
    pytest.importorskip("sklearn")
    with pytest.raises(ValueError, match=r"2 row\(s\) cannot show.*encoder="):
        data.Classifier().partial_fit(pd.DataFrame({"age": [30, 45]}), ["no", "yes"])


def test_a_missing_label_never_counts_as_negative():
    frame, labels = days()
    with pytest.raises(ValueError, match=r"row 1 would count as negative, but its label '\?' looks missing"):
        data.learn(MLW, frame, labels.where(labels.index % 10 > 0, "?"), positive="yes")
    for blank in ("", None, np.nan):
        with pytest.raises(ValueError, match="row 8 has no label"):
            data.learn(MLW, frame, labels.where(labels.index != 7, blank), positive="yes")


def test_long_codes_are_classes_of_their_own():
    model = data.Model.start(MLW, [[0], [1]], [str(2**60), str(2**60 + 1)])
    assert model.is_positive([2**60, 2**60 + 1]).tolist() == [False, True]


def test_a_class_for_nearly_every_row_gets_a_warning():
    with pytest.warns(UserWarning, match="20 classes in 20 rows"):
        data.Model.start(MLW, np.eye(20), np.arange(20) / 7, one_vs_rest=True)


def test_the_classifier_refuses_classes_that_it_would_merge():
    pytest.importorskip("sklearn")
    with pytest.raises(ValueError, match="'A' and 'a' count as one"):
        data.Classifier().fit(np.eye(3), ["a", "A", "b"])


@pytest.mark.parametrize("twin", ["blue.", "\uff42\uff4c\uff55\uff45"])
def test_values_that_look_alike_stay_apart_with_a_warning(twin):
    with pytest.warns(UserWarning, match="'sky' has both 'blue' and"):
        assert data.Encoder.fit(pd.DataFrame({"sky": ["blue", twin, "grey"]})).n == 4


@pytest.mark.parametrize("distinct", [5, 40])
def test_one_odd_cell_among_numbers_gets_a_warning(distinct):
    with pytest.warns(UserWarning, match="'1O' in row 81 is none"):
        data.Encoder.fit(pd.DataFrame({"v": [*(str(i % distinct) for i in range(80)), "1O"]}))


def test_a_missing_value_among_ten_numbers_gets_no_warning():
    with warnings.catch_warnings(action="error"):
        encoder = data.Encoder.fit(pd.DataFrame({"v": [*map(str, range(1, 11)), "?", *"12345678"]}))
    assert "v = ?" in encoder.names


@pytest.mark.slow
@pytest.mark.parametrize("learner", [MLW, mlw.Rivest(3), mlw.BalancedWinnow()], ids=repr)
def test_a_score_is_above_0_exactly_where_the_prediction_is_positive(learner):
    frame, labels = days()
    model, _ = data.learn(learner, frame[:20], labels[:20])
    assert set(model.predict(frame)) == {"no", "yes"}
    assert_same(model.scores(frame) > 0, model.predict(frame) == "yes")
    with pytest.raises(TypeError, match="no probability"):
        model.probabilities(frame)


@pytest.mark.slow
def test_each_class_is_learned_as_it_would_be_alone():
    frame, labels = outings()
    model, mistakes = data.learn(MLW, frame, labels, one_vs_rest=True)
    assert model.classes == ("read", "sail", "walk")
    alone = [data.learn(MLW, frame, labels, positive=label)[0] for label in model.classes]
    assert_same(model.state, jax.tree.map(lambda *leaves: np.stack(leaves), *(one.state for one in alone)))
    scores = np.column_stack([one.scores(frame) for one in alone])
    assert_same(model.predict(frame), np.take(model.classes, scores.argmax(axis=1)))

    # Where just one of the figure's learners says 1, that is the prediction of the trial.
    ys = labels.to_numpy()[:, None] == model.classes
    said = ys ^ np.transpose(
        [reference.play(reference.MultiLayeredWinnow(10, 3), one_hot(frame), y) for y in ys.T]
    )
    clear = said.sum(axis=1) == 1
    assert 0 < mistakes[clear].sum() < 100 < clear.sum()
    assert_same(mistakes[clear], (said != ys).any(axis=1)[clear])


@pytest.mark.slow
def test_a_model_of_format_2_opens_whole():
    frame, labels = outings()
    model, _ = data.learn(MLW, frame, labels, one_vs_rest=True)
    stored = data.Model.load(FORMATS / "model-2.npz")
    assert (stored.learner, stored.encoder.names) == (MLW, model.encoder.names)
    assert_same((stored.state, stored.mistakes), (model.state, model.mistakes))
    assert_same(stored.predict(frame), model.predict(frame))
    assert stored._layout.separator == "|"


@pytest.mark.slow
def test_the_command_learns_three_classes_only_when_asked(command, folder):
    frame, labels = outings()
    frame.assign(plan=labels).to_csv("all.csv", index=False)
    refused = command("learn", "all.csv", "--header")
    assert (refused.returncode, "--one-vs-rest" in refused.stderr) == (2, True)
    found = command(
        "learn", "all.csv", "--header", "--depth", 3, "--one-vs-rest", "--json", "--save", "m.npz"
    )
    model, mistakes = data.learn(MLW, frame, labels, one_vs_rest=True)
    assert json.loads(found.stdout)["mistakes"] == mistakes.sum()
    assert json.loads(found.stdout)["class_rows"] == labels.value_counts().to_dict()
    assert command("predict", "m.npz", "all.csv").stdout.split() == model.predict(frame).tolist()


@pytest.mark.slow
def test_a_holdout_shows_nothing_to_the_encoder_or_the_learner(command, folder):
    frame, labels = days()
    held = np.isin(range(300), np.random.RandomState(0).permutation(300)[:60])
    frame.loc[np.flatnonzero(held)[:9], "sky"] = "green"
    labels[np.flatnonzero(held)[:20]] = "yes"
    frame.assign(play=labels).to_csv("all.csv", index=False)
    found = json.loads(
        command("learn", "all.csv", "--header", "--depth", 3, "--holdout", "20%", "--json").stdout
    )
    model, _ = data.learn(MLW, frame[~held], labels[~held])
    assert (found["n"], found["rows"], found["mistakes"]) == (10, 240, model.mistakes)
    assert found["holdout_mistakes"] == (model.predict(frame[held]) != labels[held]).sum() > 0
    for share in ("0", "1", "half", "0.0001"):
        assert command("learn", "all.csv", "--header", "--holdout", share).returncode == 2


@pytest.mark.slow
def test_a_label_that_looks_like_a_formula_stays_text(command, folder):
    frame, labels = days()
    frame.assign(play=labels.map({"yes": "=1+1", "no": "-1"})).to_csv("all.csv", index=False)
    command("learn", "all.csv", "--header", "--depth", 3, "--save", "m.npz")
    assert set(command("predict", "m.npz", "all.csv").stdout.split()) == {"'=1+1", "-1"}
    assert set(command("predict", "m.npz", "all.csv", "--raw").stdout.split()) == {"=1+1", "-1"}


@pytest.mark.slow
def test_scikit_learn_can_rank_by_the_scores_and_wrap_the_classifier():
    pytest.importorskip("sklearn")
    from sklearn import metrics, multiclass

    frame, labels = days()
    fitted = data.Classifier(MLW, passes=3).fit(frame, labels)
    assert metrics.get_scorer("roc_auc")(fitted, frame, labels) == 1
    assert not hasattr(fitted, "predict_proba")

    frame, labels = outings()
    theirs = multiclass.OneVsRestClassifier(data.Classifier(MLW)).fit(frame, labels)
    ours = data.Classifier(MLW).fit(frame, labels)
    assert_same(theirs.decision_function(frame), ours.decision_function(frame))
    assert theirs.score(frame, labels) > 0.9


@pytest.mark.slow
def test_probabilities_are_those_of_logistic_regression():
    pytest.importorskip("sklearn")
    frame, labels = days()
    fitted = data.Classifier("logistic", optimiser="sgd", learning_rate=0.5).fit(frame, labels)
    xs, weights = one_hot(frame).astype(float), np.zeros(10)
    for x, y in zip(xs, labels == "yes", strict=True):
        weights += 0.5 * (y - 1 / (1 + np.exp(-weights @ x))) * x
    chances = 1 / (1 + np.exp(-xs @ weights))
    np.testing.assert_allclose(fitted.predict_proba(frame), np.c_[1 - chances, chances], atol=1e-4)
