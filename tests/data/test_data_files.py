"""Files as people save them, and the faults that users of other learners have met."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

import mlw_jax as mlw
from mlw_jax import data

HEADER = ["sky", "wind", "play"]
ROWS = [["blue", "NA", "yes"], ["grey", "None", "no"], ["grey", "?", "yes"], ["blue", "low", "no"]]


def lines(separator=",", rows=(HEADER, *ROWS), end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def cells(features, labels):
    return [[*row, label] for row, label in zip(features.to_numpy().tolist(), labels, strict=True)]


SAVED = {
    "commas": lines(),
    "semicolons": lines(";"),
    "tabs": lines("\t"),
    "spaces": lines("   "),
    "a byte order mark": "\ufeff" + lines(),
    "CRLF": lines(end="\r\n"),
    "blank rows": "\n" + lines(end="\n\n") + ",,\n",
    "a title": "When we play, and when not\n\n" + lines(),
    "a title that is the label": "play\n" + lines(),
    "padded cells": lines(" ,  ", end=" \n"),
    "quotes": lines(rows=[[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)]),
    "empty columns": lines(end=",,\n"),
    "capitals": lines().replace("play", "PLAY"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, form):
    features, labels = data.read(write(SAVED[form]), "play")
    assert (list(features.columns), cells(features, labels)) == (HEADER[:2], ROWS)


def test_gzip_and_parquet_hold_the_same_table(write):
    packed = write(gzip.compress(lines().encode()), "table.csv.gz")
    columnar = write(pd.DataFrame(ROWS, columns=HEADER).to_parquet(), "table.parquet")
    assert cells(*data.read(packed, "play")) == cells(*data.read(columnar)) == ROWS


def test_a_file_without_a_header_keeps_its_first_row(write):
    assert cells(*data.read(write(lines(rows=ROWS)))) == ROWS


def test_columns_are_dropped_by_name_or_index(write):
    for column in ("WIND", 1, -2):
        assert list(data.read(write(lines()), "play", drop=column)[0].columns) == ["sky"]


def test_unbalanced_quotes_in_free_text_lose_no_row(write):
    path = write('ham\t"Hello there\nspam\tWIN 100, now\nham\tbye" now\n', "messages")
    features, labels = data.read(path, format="text")
    assert labels.tolist() == ["ham", "spam", "ham"]
    words = ["100", "bye", "hello", "now", "there", "win"]
    assert data.Encoder.fit(features).names == [*(f'text has "{word}"' for word in words), "true"]
    with pytest.raises(ValueError, match=r'line 1: a quote opens.*format "text"'):
        data.read(path, 0)


ARFF = """@relation r
@attribute sky {blue,grey,red}
@attribute wind {low,high}
@attribute play {no,yes}
@data
"""
DENSE = "blue,low,no\ngrey,?,yes\nblue,high,yes\n"


@pytest.mark.parametrize(
    "text",
    [
        ARFF + DENSE,
        ARFF + "\n% a comment\n" + DENSE,
        (ARFF + DENSE).replace("\n", "\r\n"),
        ARFF + "{}\n{0 grey, 1 ?, 2 yes}\n{1 high, 2 yes}\n",
    ],
    ids=["dense", "a comment", "CRLF", "sparse"],
)
def test_arff_gives_one_table_in_all_its_forms(write, text):
    features, labels = data.read(write(text, "table.arff"))
    assert cells(features, labels) == [row.split(",") for row in DENSE.split()]
    assert "sky = red" not in data.Encoder.fit(features).names


@pytest.mark.parametrize(
    ("training", "names"),
    [("1 0:1 2:1\n0 1:1\n", ["x0", "x1", "x2"]), ("1 2:1\n0 1:1\n", ["x1", "x2"])],
)
def test_a_libsvm_index_is_the_same_attribute_in_every_file(write, training, names):
    encoder = data.Encoder.fit(data.read(write(training, "train.libsvm"))[0])
    assert encoder.names == [*names, "true"]
    on = encoder(data.read(write("1 2:1 9:1\n", "test.svm"))[0]).indices
    assert [encoder.names[attribute] for attribute in on] == ["x2", "true"]


def test_a_model_reads_a_later_file_with_or_without_its_labels(write):
    model = data.Model.start(mlw.Winnow(), *data.read(write(lines()), "play"))
    features, labels = model.read(write("wind;SKY\nlow;grey\n"))
    assert labels is None
    assert np.take(model.encoder.names, model.encoder(features).indices).tolist() == [
        "sky = grey",
        "wind = low",
        "true",
    ]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "", [], "is empty"),
        ("t.csv", "sky,play\n", ["--label", "play"], "a header and no rows"),
        ("t.csv", lines() + "blue,no\n", ["--label", "play"], "line 6: it has 2 cells"),
        ("t.csv", lines(), ["--label", "game"], "no column 'game'"),
        ("t.csv", lines(), ["--label", "play", "--drop", "sun"], "'sky', 'wind', 'play'"),
        ("t.csv", lines(), ["--label", "play", "--positive", "maybe"], "the labels are 'no', 'yes'"),
        ("t.csv", lines(), ["--label", "wind"], "4 classes, so say which is positive"),
        ("t.csv", lines(), [], "looks like a header"),
        ("t.csv", lines() + "blue,low,\n", ["--label", "play"], "row 5 has no label"),
        ("t.csv", lines().encode("utf-16"), [], "not UTF-8"),
        ("t.csv.gz", gzip.compress(lines().encode())[:-9], [], "not a whole gzip file"),
        ("t.parquet", lines(), [], "not a whole Parquet file"),
        ("t.arff", ARFF + "blue,low,no\n\nblue,low\n", [], "line 8"),
        ("t.svm", "1 1:1\n0 two\n", [], "line 2"),
        ("a1a", "1 1:1 4:1\n-1 2:1 3:1 4:1\n", [], "looks like LIBSVM"),
        ("t.csv", lines(), ["--format", "xls"], "format"),
        ("t.csv", lines(), ["--label", "play", "--learner", "rivet"], "rivest"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_gets_one_line_that_names_the_cause(command, write, name, content, options, message):
    status, out, err = command("learn", write(content, name), *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_later_file_with_an_undeclared_header_is_refused(write):
    model = data.Model.start(mlw.Winnow(), *data.read(write(lines(rows=ROWS))))
    with pytest.raises(ValueError, match="looks like a header"):
        model.read(write(lines()))
    assert len(model.read(write(lines()), header=True)[0]) == len(model.read(write(lines(rows=ROWS)))[0]) == 4


def test_a_model_of_one_column_reads_a_file_of_that_column_alone(write):
    model = data.Model.start(mlw.Winnow(), *data.read(write("text,kind\nwin now,spam\nhi,ham\n"), "kind"))
    assert model.read(write("text\nwin a prize\nsee you soon\n"))[0].text.tolist() == [
        "win a prize",
        "see you soon",
    ]


def test_a_stated_separator_and_a_header_of_free_text_are_obeyed(write):
    assert cells(*data.read(write("a;b,x,yes\nc;d,y,no\n"), format="csv"))[0] == ["a;b", "x", "yes"]
    assert data.read(write("kind\ttext\nham\thi\n"), format="text", header=True)[1].tolist() == ["ham"]


def test_a_named_index_of_a_parquet_file_is_a_column(write):
    indexed = pd.DataFrame(ROWS, columns=HEADER).set_index("sky")
    assert cells(*data.read(write(indexed.to_parquet(), "table.parquet"))) == ROWS


@pytest.mark.parametrize(
    "cell", ["1,200", "1,200.5", "2.350,5", "1.200.000", "1\xa0200", "12,5", "$5", "7%", "(5)", "5-"]
)
def test_a_number_with_marks_or_a_unit_is_never_left_out_of_the_bins(cell):
    plain = [str(number) for number in range(20)] * 2
    with pytest.raises(ValueError, match=re.escape(f"holds the number {cell!r}")):
        data.Encoder.fit(pd.DataFrame({"pay": [*plain, cell]}))
    with pytest.raises(ValueError, match=re.escape(f"holds the number {cell!r}")):
        data.Encoder.fit(pd.DataFrame({"pay": plain}))(pd.DataFrame({"pay": [cell]}))


def test_dates_with_points_are_categories():
    dates = [f"{day:02}.01.2024" for day in range(1, 21)] * 2
    with pytest.warns(UserWarning, match="taken for 20 categories"):
        assert data.Encoder.fit(pd.DataFrame({"day": dates})).names[0] == "day = 01.01.2024"


def test_a_column_of_new_values_gets_a_warning_and_booleans_match_in_any_spelling():
    encoder = data.Encoder.fit(pd.DataFrame({"sky": ["blue", "grey"], "dry": [True, False]}))
    with pytest.warns(UserWarning, match="most values of 'sky', such as 'BLUE', are new"):
        xs = encoder(pd.DataFrame({"sky": ["BLUE"] * 6, "dry": ["TRUE", "1", "true"] * 2}))
    assert {encoder.names[attribute] for attribute in xs.indices} == {"dry = True", "true"}
