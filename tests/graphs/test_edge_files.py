"""Edge lists as people save them."""

import gzip

import pytest

from mlw_jax.walks import Graph

CLEAN = Graph.from_edges([("Oslo", "Bern", 2.5), ("Bern", "Rome", 1), ("Rome", "Oslo", 4)])


def read(tmp_path, text):
    (path := tmp_path / "edges.txt").write_bytes(text.encode())
    return Graph.from_file(path)


@pytest.mark.parametrize(
    "text",
    [
        "Oslo Bern 2.5\nBern Rome\nRome Oslo 4",
        "\ufeffsource,target,weight\r\nOslo,Bern,2.5\r\nBern,Rome,1\r\n,,\r\nRome,Oslo,4\r\n",
        "# towns\n\nOslo\tBern\t2.5  # close\n% more\nBern\tRome\t1\nRome\tOslo\t4\n",
        "Roads between towns\n\nFrom;To;Strength\nOslo;Bern;2,5\nBern;Rome;1\nRome;Oslo;4\n",
        'Weight,Type,Source,Target\n2.5,x,"Oslo","Bern"\n1,x,Bern,Rome\n4,x,Rome,Oslo\n',
        "town other trips\n Oslo   Bern 2.5\n Bern   Rome  1\n Rome    Oslo 4e0\n",
        ",source,target,value\n0,Oslo,Bern,2.5\n1,Bern,Rome,1\n2,Rome,Oslo,4\n",
        '"","a","b","km"\n"1","Oslo","Bern",2.5\n"2","Bern","Rome",1\n"3","Rome","Oslo",4\n',
        'Oslo Bern {"weight": 2.5}\nBern Rome #near\nRome Oslo 4\n',
        "Oslo Bern {'weight': 2.5}\nBern Rome {}\nRome Oslo {'weight': 4}\n",
        "Oslo, Bern, 1.5\nBern, Rome, 1\nRome, Oslo, 4\nBern, Oslo, 1\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_graph(tmp_path, text):
    graph = read(tmp_path, text)
    assert (graph, graph.names) == (CLEAN, CLEAN.names)


def test_numbers_stay_numbers_also_in_a_gzipped_file(tmp_path):
    (path := tmp_path / "edges.csv.gz").write_bytes(gzip.compress(b"a,b\n3,1\n1,0\n"))
    graph = Graph.from_file(path)
    assert graph.names is None
    assert graph.stationary().tolist() == [0.25, 0.5, 0, 0.25]


def test_a_name_may_hold_spaces_or_quoted_commas(tmp_path):
    graph = read(tmp_path, 'New York,"Paris, TX",2\n"Paris, TX",Lima,1\n')
    assert graph.names == ("New York", "Paris, TX", "Lima")


@pytest.mark.parametrize(
    ("text", "names", "weights"),
    [
        (",source,target\n0,a,b\n1,b,c\n", ("a", "b", "c"), [1] * 4),
        ("a,b\nc,d\ne,f\n", tuple("abcdef"), [1] * 6),
        ("x,Apt #2,5\nx,Apt #3,1\n", ("x", "Apt #2", "Apt #3"), [5, 1, 5, 1]),
        ("1.0 2.000000e+00 5e-1\n0.000000e+00 1 2\n", None, [2, 2, 0.5, 0.5]),
        ("1 49999999\n", (1, 49999999), [1, 1]),
    ],
)
def test_nothing_is_mistaken_for_a_weight_a_header_or_a_comment(tmp_path, text, names, weights):
    graph = read(tmp_path, text)
    assert (graph.names, graph.weights.data.tolist()) == (names, weights)


@pytest.mark.parametrize(("extra", "weight"), [(("", ""), 7), ((",kind", ",x"), 1)])
def test_a_column_of_numbers_with_an_unknown_heading_gets_a_warning(tmp_path, extra, weight):
    with pytest.warns(RuntimeWarning, match="the column 'year' is (not )?taken for the weight"):
        assert read(tmp_path, "source,target,year{}\n0,1,7{}\n".format(*extra)).weights[0, 1] == weight


def test_names_that_differ_only_in_case_get_a_warning(tmp_path):
    with pytest.warns(RuntimeWarning, match="'Rome' and 'ROME' are taken for two vertices"):
        read(tmp_path, "Oslo Rome 1\nROME Oslo 2\n")


def test_a_first_line_that_may_be_a_header_or_an_edge_gets_a_warning(tmp_path):
    with pytest.warns(RuntimeWarning, match="line 1 is taken for a header"):
        assert read(tmp_path, "town neighbour\nOslo Bern\nBern Rome\n").names == ("Oslo", "Bern", "Rome")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\n0 1 1\n\n1 2 heavy\n", "line 4: the weight 'heavy' is not a number"),
        ("0 1 1\r\n1 2 -3\r\n", "line 2: the edge has weight -3"),
        ("0,1,1\n1,2,nan\n", "line 2: the edge has weight nan"),
        ("0 1\n2\n1 2\n", "line 2: expected two vertices"),
        ("0 1 1\n1 2 1 9\n", "line 2: expected two vertices"),
        ("source,target,weight\n0,1,1\n1,2,\n", "line 3: the weight is missing"),
        ("New York Bern 5\nBern Rome 1\nYork Bern 2\n", "line 1: expected two vertices"),
        ("source,target\na,b,5\n", "line 2: expected the header's 2 columns"),
        ("a,b,km\n0,1,1\n1,2,\n", "line 3: the weight is missing"),
        ("0;1;2,5\n1;2;2.000\n", "line 2: the weight '2.000' has a point"),
        ("# nothing\n", "holds no edges"),
        ("%%MatrixMarket matrix\n2 2 1\n", "Matrix Market"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
