"""ARFF in the forms that Weka's description allows, and in those that other programs write."""

import json
import random
from pathlib import Path

import pytest

from mlw_jax import data
from mlw_jax.data import arff

FILES = Path(__file__).parents[1] / "files"
PATH = Path("t.arff")


def text_of(types, body):
    """With two attributes, the first row is on line 5."""
    declarations = "".join(f"@attribute c{place} {kind}\n" for place, kind in enumerate(types))
    return f"@relation r\n{declarations}@data\n{body}\n"


def rows_of(types, body):
    return arff.parse(text_of(types, body), PATH).to_numpy().tolist()


FIRST_COLUMNS = {
    "integer-frac": ["1.2", "1.8", "1.2", "1.8"],
    "integer-range": ["1", "2", "1", "2"],
    "attribute-comment": ["1", "2", "1", "2"],
    "moa-trailing-comma": ["1.0", "2.0", "1.0", "2.0"],
    "date": ["1578182400000", "1578268800000", "?", "1578441600000"],
}


@pytest.mark.parametrize("name", FIRST_COLUMNS)
def test_files_in_the_forms_of_public_ones_keep_their_values(name):
    features, labels = data.read(FILES / f"{name}.arff")
    assert features.iloc[:, 0].tolist() == FIRST_COLUMNS[name]
    assert set(labels) == {"a", "b"}


@pytest.mark.slow
@pytest.mark.parametrize("name", FIRST_COLUMNS)
def test_the_command_learns_from_those_files(command, name):
    status, out, _ = command("learn", FILES / f"{name}.arff", "--learner", "winnow", "--json")
    assert (status, json.loads(out)["rows"]) == (0, 4)


@pytest.mark.parametrize(
    ("kind", "token", "cell"),
    [
        ("numeric", "1", "1.0"),
        ("REAL [0, 9]", "+.50", "0.5"),
        ("real", "'1e3'", "1000.0"),
        ("real", "1.5f", "1.5"),
        ("Integer[0,9]", "2.0", "2"),
        ("integer", "-Infinity", "-inf"),
        ("string", "007", "007"),
        ("string", "''", ""),
        ("string", "'?'", "?"),
        ("string", "10% of it", "10"),
        ("string", "'a\tb'", "a\tb"),
        ("string", r"'\a\101\777\q\u00e9\ud83d\ude00'", "\aA?7qé😀"),
        ("string", r"C:\new", r"C:\new"),
        ("{a A}", "A", "A"),
        ("date", "1970-01-02T00:00:01", "86401000"),
        ("date HH:mm", "01:00", "3600000"),
        ("DATE 'd MMM yy h:mm a'", "'1 Feb 70 1:00 PM'", "2725200000"),
        ("date \"yyyyMMdd 'at' ss.SSSZ\"", "'19700101 at 01.250-0100'", "3601250"),
        ("date \"H 'o''clock' z\"", '"2 o\'clock GMT"', "7200000"),
    ],
)
def test_each_type_has_its_spelling(kind, token, cell):
    assert rows_of([kind], token) == [[cell]]


def test_a_sparse_row_leaves_out_zeros_and_first_values():
    rows = rows_of(["real", "integer", "{b,a}", "date"], "{}\n{2 ?, 0 3}")
    assert rows == [["0.0", "0", "b", "0"], ["3.0", "0", "?", "0"]]


def test_a_row_on_the_line_of_the_keyword_is_kept():
    assert arff.parse("@relation r\n@attribute x{a,b}\n@data a\nb", PATH).x.tolist() == ["a", "b"]


def test_what_other_programs_write_is_read_where_weka_would_refuse():
    assert rows_of(["real", "real", "string"], "1,,a\n, 2 ,") == [["1.0", "?", "a"], ["?", "2.0", "?"]]
    assert rows_of(["{5,5%}"], "5%\n5") == [["5%"], ["5"]]
    noted = "A title\n@relation r\n@attribute owner's real\n@inputs owner's\n@data\n1"
    assert arff.parse(noted, PATH).to_dict("list") == {"owner's": ["1.0"]}


@pytest.mark.parametrize(
    ("types", "body", "message"),
    [
        (["{a}", "{b}"], "a,b,{1}\na,b,{5}", "line 6: it has the weight 5.*Delete the weights"),
        (["{a}", "{b}"], "{} {0}", "line 5: it has the weight 0"),
        (["{a} {2}", "{b}"], "a,b", "line 2: it has the weight 2"),
        (["{'?'}", "{b}"], "?,b\n'?',b", "line 6: 'c0' has both missing.*rename"),
        (["string", "{b}"], "{0 x}\n{}", "line 6: it leaves out the string at index 0"),
    ],
)
def test_what_a_table_cannot_hold_is_refused(types, body, message):
    with pytest.raises(ValueError, match=message):
        rows_of(types, body)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "line 1: @relation should come here"),
        ("@relation r\n@data\n", "line 2: @attribute should come here"),
        ("@relation r\n@attribute a real", "line 2: the file ends with no @data"),
        ("@relation r\n@attribute a\n@data", "line 2: an attribute needs a name and a type"),
        ("@relation r\n@attribute a real\n@attribute 'a' real\n@data", "line 3: two attributes"),
        (text_of(["size real"], ""), "line 2: .* A name with a space needs quotes"),
        (text_of(["real", "relational"], ""), "line 3: 'c1' is relational"),
        (text_of(["{a,b"], ""), "line 2: .* must end with a }"),
        (text_of(["date yyyy-ww"], ""), "line 2: the letter w"),
        (text_of(["date yyyy-MM-dd"], "2021-02-29"), "line 4: 'c0' must be a date like yyyy-MM-dd"),
        *(
            (text_of(["real", "{a,b}"], f"1,a,\n% a comment\n\n{row}"), f"line 8: .*{message}")
            for row, message in [
                ("1", "1 values for 2 attributes"),
                ("1,a,b", "3 values for 2 attributes"),
                ("1,A", "'A' is not among the values declared for 'c1': 'a', 'b'"),
                ("1,'?'", "not among the values"),
                ("'?',a", "must be a number"),
                ("one,a", "must be a number"),
                ("1,'a", "a quote opens"),
                ("1,}", "a brace needs quotes"),
                ("1,a,{heavy}", "a weight' must be a number"),
                ("{0 1", "pairs of an index and a value"),
                ("{-1 a}", "pairs of an index and a value"),
                ("{0 1, 0 2}", "same index twice"),
                ("{2 a}", "from 0 to 1"),
            ]
        ),
        (text_of(["real", "real"], "1,\n1,x"), "line 6: 'c1' must be a number"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_refusal_names_the_line_and_the_cause(text, message):
    with pytest.raises(ValueError, match=f"^t.arff, {message}"):
        arff.parse(text, PATH)


def test_too_many_cells_are_refused_before_any_row_is_read(monkeypatch):
    monkeypatch.setattr(arff, "MAX_CELLS", 4)
    assert len(rows_of(["real", "real"], "{}\n% no row\n\n{}")) == 2
    with pytest.raises(ValueError, match=r"number of cells .* not 6"):
        rows_of(["real", "real"], "bad\n{}\n{}")


def random_file(seed):
    """A table, and one of the many ways to write it: the text, the names and the rows."""
    rng = random.Random(seed)

    def words(count):
        drawn = ("".join(rng.choices("abAB1é ,'\"%{}\\\t\n@?", k=rng.randint(1, 4))) for _ in range(count))
        return [word for word in dict.fromkeys(drawn) if word != "?"] or ["a"]

    def token(word):
        if word.isalnum() and rng.random() < 0.7:
            return word
        quote = rng.choice("'\"")
        escapes = {"\\": "\\\\", "\n": rng.choice(["\\n", "\\012"]), quote: "\\" + quote}
        return quote + "".join(escapes.get(letter, letter) for letter in word) + quote

    def joined(tokens):
        return rng.choice([",", ", ", " ,\t", "\t", " "]).join(tokens)

    def cased(word):
        return rng.choice([word, word.upper(), word.title()])

    names = words(5)
    kinds = [rng.choice(["real", "integer", "string", words(4)]) for _ in names]
    lines, rows = [cased("@relation ") + token(words(1)[0])], []
    for name, kind in zip(names, kinds, strict=True):
        declared = cased(kind) if isinstance(kind, str) else "{" + joined(map(token, kind)) + "}"
        lines.append(f"{cased('@attribute')}\t{token(name)} {declared}")
    lines.append(cased("@data"))
    for _ in range(6):
        cells = []  # Each is a value, its token, and whether a sparse row may leave it out.
        for kind in kinds:
            number = rng.randint(-2, 2)
            if rng.random() < 0.1:
                cells.append(("?", "?", False))
            elif kind in ("real", "integer"):
                value = number / 4 if kind == "real" else number
                cells.append((str(value), format(value, rng.choice(["g", "e", "+.3f"])), number == 0))
            else:
                word = words(1)[0] if kind == "string" else rng.choice(kind)
                cells.append((word, token(word), kind != "string" and word == kind[0]))
        pairs = [f"{place} {written}" for place, (_, written, zero) in enumerate(cells) if not zero]
        row = rng.choice([joined(written for _, written, _ in cells), "{" + joined(pairs) + "}"])
        lines.append(row + rng.choice(["", "", ",", ", {1}"]))
        rows.append([value for value, _, _ in cells])
    ends = ["\n", "\n", " \n\n", " % it's {a, note\n", "\n  %@data\n"]
    return "".join(line + rng.choice(ends) for line in lines), names, rows


def test_any_table_reads_back_however_it_is_written():
    for seed in range(300):
        text, names, rows = random_file(seed)
        frame = arff.parse(text, PATH)
        assert (list(frame.columns), frame.to_numpy().tolist()) == (names, rows), seed


def test_a_damaged_file_gives_a_full_table_or_a_refusal_that_names_a_line():
    refusals = []
    for seed in range(500):
        rng, (text, _, _) = random.Random(seed), random_file(seed)
        place = rng.randrange(len(text))
        damaged = text[:place] + rng.choice(["", *"'\"{}%,\\\n?\0\xa0"]) + text[place + rng.randint(0, 3) :]
        try:
            assert arff.parse(damaged, PATH).notna().all(axis=None), seed
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    assert all(refusal.startswith("t.arff, line ") for refusal in refusals)
