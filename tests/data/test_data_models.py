"""Encoders, models, rules, comparisons and the classifier, against plain loops."""

import errno
import itertools
import json
import os
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mlw_jax as mlw
from mlw_jax import data
from tests import FORMATS, reference

MLW = mlw.MultiLayeredWinnow(depth=3)


def days(rows=300, seed=0):
    """If the wind is high then no, else if the sky is blue or it is Sunday then yes, else no."""
    choose = np.random.default_rng(seed).choice
    values = {"sky": ["blue", "grey", "red"], "wind": ["low", "some", "high"], "day": ["sat", "sun", "mon"]}
    frame = pd.DataFrame({name: choose(options, rows) for name, options in values.items()})
    plays = (frame.wind != "high") & ((frame.sky == "blue") | (frame.day == "sun"))
    return frame, pd.Series(np.where(plays, "yes", "no"), name="play")


def one_hot(frame):
    return np.hstack([pd.get_dummies(frame), np.ones((len(frame), 1), bool)])


def assert_same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_a_pass_makes_the_mistakes_of_the_figure():
    frame, labels = days()
    expected = reference.play(reference.MultiLayeredWinnow(10, 3), one_hot(frame), labels == "yes")
    assert data.learn(MLW, frame, labels)[1].tolist() == expected


def test_balanced_winnow_adds_no_second_constant():
    frame, labels = days()
    expected = reference.play(reference.BalancedWinnow(9, 2, "1/3"), one_hot(frame)[:, :-1], labels == "yes")
    assert data.learn(mlw.BalancedWinnow(), frame, labels)[1].tolist() == expected


def test_pieces_and_a_saved_model_change_nothing(tmp_path):
    frame, labels = days(100)
    whole, expected = data.learn(MLW, frame, labels)
    for cuts in (range(101), [*range(0, 100, 7), 100], [0, 37, 100]):
        model, found = data.Model.start(MLW, frame, labels), []
        for start, end in itertools.pairwise(cuts):
            if start == 37:
                model.save(tmp_path / "model.npz")
                model = data.Model.load(tmp_path / "model.npz")
            model, mistakes = model.learn(frame[start:end], labels[start:end])
            found += mistakes.tolist()
        assert (found, model.rows, model.mistakes) == (expected.tolist(), 100, whole.mistakes)
        assert_same(model.state, whole.state)


@pytest.mark.parametrize("names", [("e", "p"), (-1, 1), ("no", "yes"), (False, True)])
def test_predictions_are_in_the_users_labels(names):
    frame, labels = days()
    labels = np.take(names, labels == "yes")
    model, _ = data.learn(mlw.Rivest(3), frame, labels)
    assert model.predict(frame).tolist() == labels.tolist()


def test_a_label_in_another_letter_case_is_the_same_class():
    frame, labels = days()
    with pytest.warns(UserWarning, match="taken for one class"):
        _, mistakes = data.learn(MLW, frame, labels.where(labels.index % 5 > 0, labels.str.upper()))
    assert_same(mistakes, data.learn(MLW, frame, labels)[1])


def test_three_classes_need_a_positive_one():
    frame, _ = days()
    with pytest.raises(ValueError, match="3 classes"):
        data.learn(MLW, frame, frame.sky)
    assert set(data.learn(MLW, frame, frame.sky, positive="red")[0].predict(frame)) == {"red", "not red"}


@pytest.mark.parametrize("value", [np.nan, -1, 1e10])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_value_that_is_not_a_bit_is_refused_with_its_place(value, kind):
    xs = np.eye(4)
    xs[2, 3] = value
    with pytest.raises(ValueError, match="row 2, column 3"):
        data.learn(MLW, kind(xs), [0, 1, 0, 1])


def test_sorted_rows_identifiers_and_a_collapse_each_get_a_warning(recwarn):
    frame, labels = days()
    data.learn(mlw.Rivest(3), frame, labels)
    assert not recwarn
    order = labels.argsort(kind="stable")
    with pytest.warns(UserWarning, match="sorted by class"):
        data.learn(MLW, frame.iloc[order], labels.iloc[order])
    with pytest.warns(UserWarning, match="'ticket' looks like identifiers"):
        data.Encoder.fit(frame.assign(ticket=range(300)))

    noisy = (labels == "yes") ^ (labels.index % 10 == 0)
    rivest, row = reference.Rivest(10, 3), 0
    for row, (x, y) in enumerate(zip(one_hot(frame), noisy, strict=True), 1):  # noqa: B007
        if y and rivest.first_positive(x) > 3:
            break
        reference.play(rivest, [x], [y])
    with pytest.warns(UserWarning, match=f"collapsed at row {row}:"):
        data.learn(mlw.Rivest(3), frame, noisy)


def test_every_attribute_means_what_its_name_says():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(40, 9, 60).round(1), "pet": rng.choice(["cat", "dog"], 60)})
    encoder = data.Encoder.fit(frame, bins=3, negations=True, conjunctions=2)
    xs = encoder(frame).toarray()
    for name, column in zip(encoder.names[:-1], xs.T, strict=False):
        query = name.replace("= cat", "== 'cat'").replace("= dog", "== 'dog'")
        assert frame.eval(query).tolist() == column.tolist(), name
    pairs = sum((a & b).any() for a, b in itertools.combinations(xs.T[:12], 2))
    assert encoder.n == 12 + pairs + 1


def test_rules_are_short_and_say_what_they_print():
    frame, labels = days()
    model, _ = data.learn(mlw.Rivest(3), frame, labels)
    rules = model.rules(frame)
    assert str(rules).startswith("if wind = high then no\nelse if ")
    assert (len(rules), rules.agreement, rules.predictions.tolist()) == (3, 1, labels.tolist())

    model, _ = data.learn(MLW, frame[:40], labels[:40])
    rules = model.rules(frame, max_rules=1)
    name, value = rules.rules[0].condition.split(" = ")
    by_hand = np.where(frame[name] == value, rules.rules[0].label, rules.default)
    assert rules.agreement == (by_hand == model.predict(frame)).mean() < 1


@pytest.mark.slow
def test_a_comparison_reports_the_passes_of_the_setting_that_won_on_other_shuffles():
    frame, labels = days()
    learners = [mlw.MultiLayeredWinnow(3, alpha) for alpha in ("21/20", 3, 50)]
    found = data.compare(frame, labels, learners, shuffles=3, tuning=2)

    def counts(learner, seeds):
        return [data.learn(learner, frame, labels, shuffle=seed)[0].mistakes for seed in seeds]

    best = min(learners, key=lambda learner: sum(counts(learner, [2**32 - 1, 2**32 - 2])))
    assert found.runs.mistakes.tolist() == counts(best, range(3))
    assert found.table.settings.tolist() == [f"depth 3, alpha {best.alpha}"]
    assert found.plot().lines[0].get_ydata()[-1] == pytest.approx(found.table["mean"][0])


@pytest.mark.slow
def test_the_commands_learn_save_resume_predict_and_compare(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, labels = days()
    table = frame.assign(play=labels)
    for name, part in {"all": table, "first": table[:37], "rest": table[37:], "new": frame}.items():
        part.to_csv(f"{name}.csv", index=False)

    def learn(*words):
        return json.loads(command("learn", *words, "--json").stdout)

    model, mistakes = data.learn(MLW, frame, labels)
    whole = learn("all.csv", "--label", "play", "--depth", 3)
    assert [whole[key] for key in ("rows", "n", "mistakes")] == [300, 10, mistakes.sum()]
    assert whole["majority_mistakes"] == labels.value_counts().min()
    learn("first.csv", "--header", "--depth", 3, "--save", "model.npz")
    assert (
        learn("rest.csv", "--resume", "model.npz", "--save", "model.npz")["mistakes"] == mistakes[37:].sum()
    )
    assert command("predict", "model.npz", "new.csv").stdout.split() == model.predict(frame).tolist()
    assert "if wind = high then no" in command("learn", "all.csv", "--header", "--depth", 3, "--rules").stdout

    compared = command("compare", "all.csv", "--header", "--learner", "perceptron", "--plot", "curves.png")
    assert "perceptron" in compared.stdout
    assert Path("curves.png").stat().st_size


def test_a_model_of_format_1_opens_whole():
    frame, labels = days()
    frame = frame.assign(heat=np.arange(300) % 37 / 2, note=frame.sky + " " + frame.day)
    encoder = data.Encoder.fit(frame, words="note", negations=True, conjunctions=2)
    model, _ = data.learn(MLW, frame, labels, encoder=encoder)
    stored = data.Model.load(FORMATS / "model-1.npz")
    assert (stored.learner, stored.encoder.names, stored.classes) == (MLW, encoder.names, ("no", "yes"))
    assert_same((stored.state, stored.mistakes), (model.state, model.mistakes))
    assert_same(stored.predict(frame), model.predict(frame))


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    path, content = tmp_path / "model.npz", (FORMATS / "model-1.npz").read_bytes()
    for damaged in (b"", b"sky,play\n", content[:-30], content[:500] + bytes(50) + content[550:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            data.Model.load(path)
    np.savez(path, about=json.dumps({"format": "mlw-jax model", "format_version": 4}))
    with pytest.raises(ValueError, match=r"version 4.*upgrade"):
        data.Model.load(path)


def test_a_failed_save_leaves_the_earlier_model(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "model.npz").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        data.Model.start(MLW, *days()).save(path)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["model.npz"], b"earlier")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["mlw", "logistic"])
def test_the_classifier_passes_the_checks_of_scikit_learn(name):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    classifier = data.Classifier(name)
    assert classifier.__sklearn_tags__().classifier_tags.multi_class
    assert {result["status"] for result in checks.check_estimator(classifier)} <= {"passed", "skipped"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the list has collapsed")
def test_a_grid_search_over_a_pipeline_finds_the_depth():
    pytest.importorskip("sklearn")
    from sklearn import model_selection, pipeline, preprocessing

    steps = pipeline.make_pipeline(preprocessing.OneHotEncoder(), data.Classifier("rivest"))
    search = model_selection.GridSearchCV(steps, {"classifier__depth": [1, 3]}, cv=2).fit(*days())
    assert (search.best_params_, search.best_score_) == ({"classifier__depth": 3}, 1)


def test_values_that_differ_only_in_case_stay_apart_with_a_warning():
    with pytest.warns(UserWarning, match="'sky' has both 'Blue' and 'blue'"):
        encoder = mlw.data.Encoder.fit(pd.DataFrame({"sky": ["blue", "Blue", "grey"]}))
    assert encoder.names == ["sky = Blue", "sky = blue", "sky = grey", "true"]
