"""The options that settle a doubtful file, packed files, workbooks, and a model's later files."""

import bz2
import datetime
import gzip
import io
import lzma
import re
import warnings
import zipfile

import pytest

import mlw_jax as mlw
from mlw_jax import data
from mlw_jax.io import files, workbooks
from tests import FORMATS
from tests.data.test_data_files import cells

TABLE = "town,plan,y\nMálaga,pro,yes\nZürich,basic,no\nMálaga,basic,yes\nZürich,pro,no\n"
ROWS = [line.split(",") for line in TABLE.split()[1:]]
CENSUS = "30, clerk, <=50K\n45, manager, >50K\n28, clerk, <=50K\n51, manager, >50K\n"
CENSUS_TEST = "|rows kept aside\n" + CENSUS.replace("K", "K.")
LIBSVM = "-1 1:-0.7 2:0.7\n+1 1:0.5 2:-0.5\n-1 1:-0.0 2:-0.1\n+1 1:0.3 2:0.6\n"


def rows_of(path, *label, **options):
    with warnings.catch_warnings(action="error"):
        return cells(*data.read(path, *label, **options))


def model_of(path, *label, **options):
    with warnings.catch_warnings(action="ignore"):
        return data.Model.start(mlw.Winnow(), *data.read(path, *label, **options))


def zipped(content, names=("table.csv",)):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


# Options


def test_two_marks_that_fit_every_line_are_refused_until_one_is_chosen(write):
    path = write("a|b,yes\nc|d,no\n")
    with pytest.raises(ValueError, match=r"between commas or bars\. Say which with --separator"):
        data.read(path)
    assert rows_of(path, separator=",") == [["a|b", "yes"], ["c|d", "no"]]
    assert rows_of(path, separator="bar") == [["a", "b,yes"], ["c", "d,no"]]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Smith, J;a\nDoe, K;b\n", "Smith, J"),
        ("1,5;a\n2,5;b\n", "1.5"),
        ("New York,a\nLa Paz,b\n", "New York"),
        ("x,y\ta\nz,w\tb\n", "x,y"),
        ("Oslo\0,a\nBern,b\n", "Oslo\0"),
    ],
)
def test_a_mark_inside_cells_needs_no_option(write, text, first):
    assert rows_of(write(text))[0] == [first, "a"]


@pytest.mark.parametrize(("mark", "given"), [("::", "::"), ("/", "/"), ("\t", "tab"), ("\t", r"\t")])
def test_any_separator_can_be_given(write, mark, given):
    assert rows_of(write(TABLE.replace(",", mark)), "y", separator=given) == ROWS


def test_a_long_separator_stays_as_it_is_in_a_quoted_cell(write):
    path = write('name::y\n"Up::Down"::yes\n\x1fa\x1fb::no\n')
    assert rows_of(path, "y", separator="::") == [["Up::Down", "yes"], ["a\x1fb", "no"]]


def test_only_a_first_line_of_sep_and_one_character_is_excels_hint(write):
    rows = [["sep=wide", "yes"], ["sep=", "no"]]
    assert rows_of(write("sep=wide,yes\nsep=,no\n"), header=False) == rows
    assert rows_of(write("sep=/\nsep=wide/yes\nsep=/no\n"), header=False) == rows


def test_a_named_header_shows_a_separator_that_the_rows_hide(write):
    assert rows_of(write("tags y\na,b yes\nc,d no\n"), "y") == [["a,b", "yes"], ["c,d", "no"]]


def test_a_title_above_a_table_with_no_header_is_refused_until_it_is_skipped(write):
    path = write(CENSUS_TEST)
    with pytest.raises(ValueError, match=r"but line 1 has 1\. Give --skip"):
        data.read(path)
    assert [row[0] for row in rows_of(path, skip=1)] == ["30", "45", "28", "51"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_second_header_of_two_joined_files_is_refused(write, mark):
    with pytest.raises(ValueError, match="line 6 repeats the header: delete it"):
        data.read(write((mark + TABLE) * 2), "y")


def test_a_quote_that_may_take_in_rows_is_refused(write):
    with pytest.raises(ValueError, match=r"line 3: a quoted cell takes in 1 line\(s\) that may be rows"):
        data.read(write('town,plan,y\nRome,pro,no\nOslo,",yes\nBern,",no\n'), "y")


def test_a_cell_spans_lines_where_only_that_reading_fits(write):
    path = write('y,text\nno,"Dear Ann\nwell, hello"\nyes,"win, now"\n')
    assert rows_of(path, "y") == [["Dear Ann\nwell, hello", "no"], ["win, now", "yes"]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_until_it_is_named(write, encoding):
    path = write(TABLE.replace("\n", "\r\n").encode(encoding))
    with pytest.raises(ValueError, match=r"not UTF-8 text.*--encoding"):
        data.read(path, "y")
    assert rows_of(path, "y", encoding=encoding) == ROWS


def test_utf16_with_no_mark_is_not_taken_for_utf8(write):
    with pytest.raises(ValueError, match="--encoding"):
        data.read(write(CENSUS.encode("utf-16-be")))


def test_the_encoding_serves_every_format_of_text(write):
    arff = "@relation r\n@attribute t string\n@attribute y {é}\n@data\nx,é\n".encode("cp1252")
    assert rows_of(write(arff, "t.arff"), encoding="cp1252") == [["x", "é"]]
    assert rows_of(write("é\tx\n".encode("cp1252")), format="text", encoding="cp1252") == [["x", "é"]]


def test_libsvm_with_real_values_is_not_taken_for_categories(write):
    with pytest.raises(ValueError, match="looks like LIBSVM"):
        data.read(write(LIBSVM, "real_scale"), 0)
    assert rows_of(write("1 10:30\n0 11:30\n"), 0, separator="space") == [["10:30", "1"], ["11:30", "0"]]


@pytest.mark.parametrize("name", ["learn", "compare"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--encoding"),
        (["--encoding", "klingon"], "not 'klingon'"),
        (["--encoding", "hex"], "not 'hex'"),
        (["--separator", "and"], "separator must be"),
        (["--decimal", ";"], "decimal must be"),
        (["--skip", "-1"], "skip must be"),
        (["--encoding", "cp1252", "--skip", "9"], "empty below the skipped lines"),
        (["--encoding", "cp1252", "--separator", ";"], "beside the label"),
        (["--format", "arff", "--skip", "1"], "are for delimited text"),
    ],
)
def test_a_bad_option_gets_one_line_that_names_it(command, write, name, options, message):
    status, out, err = command(name, write(TABLE.encode("cp1252")), *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


# A model's later files


def test_a_saved_model_reads_a_later_file_as_its_first_was_read(write, tmp_path):
    content = ("Exported/by/us\n" + TABLE.replace(",", "/").split("\n", 1)[1]).encode("cp1252")
    model_of(write(content), separator="/", skip=1, encoding="cp1252").save(tmp_path / "model.npz")
    with warnings.catch_warnings(action="error"):
        frame, labels = data.Model.load(tmp_path / "model.npz").read(write(content))
    assert (frame.to_numpy().tolist(), labels.tolist()) == (ROWS, ["yes", "no"] * 2)


@pytest.mark.parametrize(("mark", "values"), [(";", ["1,5", "30,5"]), ("\t", ["New York", "Los Angeles"])])
def test_a_later_file_of_one_column_keeps_the_separator(write, mark, values):
    path = write("".join(f"{value}{mark}{label}\n" for value, label in zip(values, "ab", strict=True)) * 3)
    model, first = model_of(path), data.read(path)[0]
    frame, labels = model.read(write("\n".join(values)))
    assert (frame.to_numpy().tolist(), labels) == (first[:2].to_numpy().tolist(), None)


def test_a_model_of_format_1_takes_the_separator_that_it_always_took(write):
    frame, labels = data.Model.load(FORMATS / "model-1-semicolons.npz").read(write("Oslo,grey;no\n" * 2))
    assert (frame.iloc[0, 0], labels.tolist()) == ("Oslo,grey", ["no", "no"])


def test_a_later_file_may_be_described_anew(write):
    model = model_of(write(TABLE.replace(",", "/").encode("cp1252")), "y", separator="/", encoding="cp1252")
    later = write("y\n" + TABLE.replace(",", "::"))
    assert model.read(later, separator="::", skip=1, encoding="utf-8")[0].to_numpy().tolist() == ROWS


@pytest.mark.parametrize(("title", "skip"), [("", 0), ("Another title\n", 1), ("age, job, pay\n", 1)])
def test_a_later_file_that_starts_with_other_lines_is_refused_until_skip_is_given(write, title, skip):
    model = model_of(write(CENSUS_TEST), skip=1)
    with pytest.raises(ValueError, match=r"had 1 line\(s\) skipped.*Give --skip"):
        model.read(write(title + CENSUS))
    assert len(model.read(write(title + CENSUS), skip=skip)[0]) == 4


def test_a_header_shows_where_the_rows_of_a_later_file_begin(write):
    model = model_of(write("Monday\n" + TABLE), "y", skip=1)
    for title in ("", "Tuesday\nat noon\n"):
        assert model.read(write(title + TABLE))[0].to_numpy().tolist() == ROWS


def test_a_remembered_encoding_never_garbles_a_later_file_in_utf8(write):
    model = model_of(write(TABLE.encode("cp1252")), "y", encoding="cp1252")
    with pytest.raises(ValueError, match=r"may be UTF-8, or cp1252 .* --encoding"):
        model.read(write(TABLE.encode()))
    assert model.read(write(TABLE.encode()), encoding="utf-8")[0].to_numpy().tolist() == ROWS
    assert model.read(write("town,plan\nOslo,pro\n"))[0].to_numpy().tolist() == [["Oslo", "pro"]]


def test_a_title_in_a_later_file_does_not_change_the_separator(write):
    model = model_of(write(CENSUS))
    with pytest.raises(ValueError, match=r"between commas, but line 1 has 1\. Give --skip"):
        model.read(write(CENSUS_TEST))
    assert model.read(write(CENSUS_TEST), skip=1)[0].iloc[:, 0].tolist() == ["30", "45", "28", "51"]


@pytest.mark.slow
def test_the_commands_learn_and_predict_with_the_options(command, write, tmp_path):
    model = tmp_path / "model.npz"
    assert command("learn", write(CENSUS), "--learner", "winnow", "--save", model).returncode == 0
    status, out, err = command("predict", model, write(CENSUS_TEST))
    assert (status, out, "line 1" in err) == (2, "", True)
    assert len(command("predict", model, write(CENSUS_TEST), "--skip", 1).stdout.split()) == 4
    excel = write(TABLE.replace("\n", "\r\n").encode("cp1252"))
    options = "--label", "y", "--encoding", "cp1252", "--learner", "winnow", "--save", model, "--json"
    assert '"rows": 4' in command("learn", excel, *options).stdout
    status, out, err = command("predict", model, excel)
    assert (status, len(out.split())) == (0, 4)


# Packed files

PACKINGS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_packed_file_holds_the_same_table(write, suffix):
    assert rows_of(write(PACKINGS[suffix](TABLE.encode()), f"table.csv.{suffix.upper()}"), "y") == ROWS


@pytest.mark.parametrize("suffix", PACKINGS)
def test_the_limit_on_size_holds_for_what_is_unpacked(write, suffix):
    path = write(PACKINGS[suffix](b"a" * 1000), f"table.{suffix}")
    assert len(files.read_text(path, 1000)) == 1000
    with pytest.raises(ValueError, match="over the limit of 999 bytes"):
        files.read_text(path, 999)


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_packed_file_that_is_cut_short_or_misnamed_is_refused(write, suffix):
    packed = PACKINGS[suffix](TABLE.encode())
    for content in (packed[:-9], TABLE):
        with pytest.raises(ValueError, match="is not a whole"):
            data.read(write(content, f"table.{suffix}"))
    with pytest.raises(ValueError, match=rf"not UTF-8 text.*needs its extension.*\.{suffix}"):
        data.read(write(packed))


def test_the_name_inside_the_packing_picks_the_format(write):
    pytest.importorskip("sklearn")
    inner = zipped(LIBSVM, ["folder/", "folder/small.svm", "__MACOSX/._small.svm"])
    for path in write(bz2.compress(LIBSVM.encode()), "small.libsvm.bz2"), write(inner, "download.zip"):
        assert data.read(path)[1].tolist() == [-1, 1, -1, 1]


def test_a_packed_parquet_file_is_read(write):
    columnar = data.read(write(TABLE), "y")[0].to_parquet()
    assert rows_of(write(zipped(columnar, ["table.parquet"]), "download.zip")) == [row[:2] for row in ROWS]


def test_an_archive_of_several_files_is_refused_with_their_names(write):
    with pytest.raises(ValueError, match=r"holds 2 files, \['train.csv', 'test.csv'\]"):
        data.read(write(zipped(TABLE, ["train.csv", "test.csv"]), "both.zip"))


# Workbooks


@pytest.fixture
def workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def workbook(*sheets):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return workbook


def test_a_workbook_is_read_as_its_sheet_would_be_in_csv(workbook):
    path = workbook([["Our customers"], [], ["town", "plan", "y"], *ROWS])
    assert rows_of(path, "y") == rows_of(path, skip=3) == ROWS


def test_the_margin_of_a_sheet_is_no_column(workbook):
    assert rows_of(workbook([[None, None, *row] for row in ROWS])) == ROWS


def test_the_cells_of_a_workbook_keep_their_values(workbook):
    row = [1, 2.5, True, datetime.datetime(2024, 1, 31), None, "NA", "007", 'a,"b"\nc', "#DIV/0!", "y"]
    texts = ["1", "2.5", "TRUE", "2024-01-31", "", "NA", "007", 'a,"b"\nc', "#N/A", "y"]
    assert rows_of(workbook([row, row])) == [texts] * 2


def test_a_decimal_mark_applies_to_the_texts_of_a_workbook_and_not_to_its_numbers(workbook):
    path = workbook([["size", "y"], [1.125, "a"], ["1.200", "b"]])
    with pytest.raises(ValueError, match=r"'1\.200' may have three decimals"):
        data.read(path, "y")
    assert rows_of(path, "y", decimal=",") == [["1.125", "a"], ["1200", "b"]]


def with_result(path, cell, is_stale):
    """The workbook with another C1, which openpyxl cannot write."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            xml = xml if is_stale else xml.replace('fullCalcOnLoad="1"', "")
            archive.writestr(name, re.sub('<c r="C1">.*?</c>', f'<c r="C1"{cell}</c>', xml))
    return path


@pytest.mark.parametrize(
    ("cell", "is_stale"),
    [("><f>A1+B1</f><v/>", True), ("><f>A1+B1</f>", False), ("><f>A1+B1</f><v>0</v>", True)],
)
def test_a_formula_that_was_never_computed_is_refused(workbook, cell, is_stale):
    path = with_result(workbook([[1, 2, "=A1+B1", "y"]]), cell, is_stale)
    with pytest.raises(ValueError, match="the formula in C1 has not been computed"):
        data.read(path)


@pytest.mark.parametrize(
    ("cell", "value"), [("><f>A1+B1</f><v>3</v>", "3"), (' t="str"><f>""</f><v></v>', "")]
)
def test_a_computed_formula_gives_its_value(workbook, cell, value):
    path = with_result(workbook([[1, 2, "=A1+B1", "y"]]), cell, is_stale=False)
    assert rows_of(path, header=False) == [["1", "2", value, "y"]]


def test_a_workbook_that_is_doubtful_broken_or_too_large_is_refused(workbook, write, monkeypatch):
    with pytest.raises(ValueError, match="has 2 sheets"):
        data.read(workbook(ROWS, ROWS))
    with pytest.raises(ValueError, match="is empty"):
        data.read(workbook())
    for content in (TABLE, zipped(TABLE)):
        with pytest.raises(ValueError, match=r"not a whole \.xlsx workbook"):
            data.read(write(content, "other.xlsx"))
    with pytest.raises(ValueError, match=r"not UTF-8 text.*save it as CSV"):
        data.read(write(b"\xd0\xcf\x11\xe0\xa1\xb1", "table.xls"))
    monkeypatch.setattr(workbooks, "MAX_CELLS", 11)
    with pytest.raises(ValueError, match="over the limit of 11 cells"):
        data.read(workbook(ROWS))
    monkeypatch.setattr(files, "MAX_BYTES", 8000)
    with pytest.raises(ValueError, match="over the limit of 8,000 bytes"):
        data.read(workbook(ROWS))
