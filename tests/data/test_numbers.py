"""One convention for the numbers of a column, with labels and categories kept as they are written."""

import csv
import io
import random

import pytest

from mlw_jax import data
from tests import FORMATS
from tests.data.test_reading_options import model_of, rows_of


def table(cells, separator=";"):
    rows = [("size", "y"), *((cell, "ab"[place % 2]) for place, cell in enumerate(cells))]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def sizes(path, **options):
    return [size for size, _ in rows_of(path, "y", **options)]


@pytest.mark.parametrize("separator", ";\t,|")
@pytest.mark.parametrize(
    ("cells", "plain"),
    [
        (["4.100", "730", "6.020,25"], ["4100", "730", "6020.25"]),
        (["4,100", "730", "6,020.25"], ["4100", "730", "6020.25"]),
        (["4.100", "1.000.000"], ["4100", "1000000"]),
        (["4,100", "0,125", "?"], ["4.100", "0.125", "?"]),
        (["4.100", "0.125", "007"], ["4.100", "0.125", "007"]),
        (["4\xa0100,5", "\u22122", "1,5e3"], ["4100.5", "-2", "1.5e3"]),
        (["4'100", "730"], ["4100", "730"]),
    ],
)
def test_one_number_shows_the_convention_of_its_column(write, separator, cells, plain):
    assert sizes(write(table(cells, separator))) == plain


@pytest.mark.parametrize(
    ("separator", "mark"), [(";", ","), ("\t", ","), (",", ","), (";", "."), ("\t", ".")]
)
def test_a_column_that_could_be_read_both_ways_is_refused_until_the_mark_is_given(write, separator, mark):
    path = write(table([f"4{mark}100", "730"], separator))
    with pytest.raises(ValueError, match=r"in the column 'size'.*--decimal"):
        data.read(path, "y")
    assert sizes(path, decimal=mark) == ["4.100", "730"]
    assert sizes(path, decimal="point" if mark == "," else "comma") == ["4100", "730"]


def test_a_point_beside_commas_is_a_decimal_point(write):
    assert sizes(write(table(["4.100", "730"], ","))) == ["4.100", "730"]


def test_other_columns_settle_a_doubt_only_where_they_agree(write):
    assert rows_of(write("a;b;y\n0,5;4.100;n\n"), "y") == [["0.5", "4100", "n"]]
    with pytest.raises(ValueError, match="in the column 'b'"):
        data.read(write("a;b;c;y\n0,5;4.100;0.5;n\n"), "y")


def test_a_column_with_two_conventions_is_refused_unless_it_is_dropped(write):
    path = write("a;b;y\n0,5;x;n\n0.5;x;n\n")
    with pytest.raises(ValueError, match=r"'a' has a decimal comma in '0,5', and a decimal point in '0\.5'"):
        data.read(path, "y")
    assert rows_of(path, "y", drop="a") == [["x", "n"]] * 2


@pytest.mark.parametrize(
    "cells", [["2,1", "2,10"], ["1,2", "1,3", "1,2,3"], ["red", "blue", "4,100"], ["31.01.2024", "1.5"]]
)
def test_categories_are_kept_as_written_in_the_first_file_and_in_later_ones(write, cells):
    assert sizes(write(table(cells))) == cells
    model = model_of(write(table(cells)), "y")
    for cell in cells:
        assert model.read(write(table([cell])))[0]["size"].tolist() == [cell]


def test_labels_are_kept_as_written(write):
    path = write("a\ty\nx\t2,5\nz\t4,100\n")
    assert data.read(path, "y")[1].tolist() == ["2,5", "4,100"]
    assert model_of(path, "y").read(path)[1].tolist() == ["2,5", "4,100"]


def test_a_later_file_keeps_the_marks_of_the_first_unless_it_shows_others(write, tmp_path):
    model_of(write("kg;pay;y\n0,5;1,250;a\n9,375;3,000;b\n"), "y", decimal=".").save(tmp_path / "model.npz")
    model = data.Model.load(tmp_path / "model.npz")
    assert model.read(write("KG;pay\n9,375;3,000\n"))[0].to_numpy().tolist() == [["9.375", "3000"]]
    assert model.read(write("kg;pay\n3,000;9,375\n"), decimal=",")[0].iloc[0].tolist() == ["3.000", "9.375"]
    assert model.read(write("kg;pay\n3,000;0,5\n"))[0].iloc[0].tolist() == ["3.000", "0.5"]


def test_a_model_of_format_2_reads_its_decimal_commas_and_its_labels_as_it_did(write):
    model = data.Model.load(FORMATS / "model-2-commas.npz")
    frame, labels = model.read(write("kg;litres;grade\n9,375;1.125;1,5\n"))
    assert (frame.iloc[0, :2].tolist(), labels.tolist()) == (["9.375", "1.125"], ["1.5"])
    assert model.classes == ("1.5", "2.5")


def test_a_model_of_format_3_opens_with_its_marks(write):
    model = data.Model.load(FORMATS / "model-3.npz")
    frame, labels = model.read(write("kg;litres;grade\n9,375;1.125;1,5\n"))
    assert (frame.iloc[0, :2].tolist(), labels.tolist()) == (["9.375", "1.125"], ["1,5"])
    assert (model.classes, model.rows) == (("1,5", "2,5"), 4)


def test_a_table_in_any_dialect_gives_its_values(write):
    for seed in range(100):
        rng = random.Random(seed)
        separator = rng.choice(",;\t|")
        marks = str.maketrans(",.", rng.choice([",.", ".,", "\xa0,", "'."]))
        style = rng.choice([",.2f", ".2f", ",.4f"])
        values = [rng.randint(-(10**7), 10**7) / 4 for _ in range(5)]
        words = ["".join(rng.choices('ab,;|" ', k=3)).join("<>") for _ in values]
        rows = [
            [format(value, style).translate(marks), word, rng.choice(["1,1", "1,10"])]
            for value, word in zip(values, words, strict=True)
        ]
        top = rng.choice(["", "\ufeff", f"sep={separator}\n", "About y, in short\n\n"])
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
        writer.writerows([["size", "word", "y"], *rows[:2], ["", "", ""], *rows[2:]])
        found = rows_of(write(top + text.getvalue()), "y")
        assert [float(row[0]) for row in found] == values, seed
        assert [row[1:] for row in found] == [row[1:] for row in rows], seed
