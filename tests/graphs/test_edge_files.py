"""Edge lists as people save them."""

import bz2
import gzip
import io
import warnings

import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

from mlw_jax import GraphWalk
from mlw_jax.walks import Graph

CLEAN = Graph.from_edges([("Oslo", "Bern", 2.5), ("Bern", "Rome", 1), ("Rome", "Oslo", 4)])


def read(tmp_path, text, name="edges.txt", **options):
    (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Graph.from_file(path, **options)


def in_silence(tmp_path, text, name="edges.txt", **options):
    with warnings.catch_warnings(action="error"):
        return read(tmp_path, text, name, **options)


def edges_of(graph):
    upper = sparse.triu(graph.weights).todok()
    return {frozenset(map(str, map(graph.name, ends))): weight for ends, weight in upper.items()}


@pytest.mark.parametrize(
    "text",
    [
        "Oslo Bern 2.5\nBern Rome\nRome Oslo 4",
        "\ufeffsource,target,weight\r\nOslo,Bern,2.5\r\nBern,Rome,1\r\n,,\r\nRome,Oslo,4\r\n",
        "# towns\n\nOslo\tBern\t2.5  # close\n% more\nBern\tRome\t1\nRome\tOslo\t4\n",
        "Roads between towns\n\nFrom;To;Strength\nOslo;Bern;2,5\nBern;Rome;1\nRome;Oslo;4\n",
        'Weight,Type,Source,Target\n2.5,x,"Oslo","Bern"\n1,x,Bern,Rome\n4,x,Rome,Oslo\n',
        "from to weight\n Oslo   Bern 2.5\n Bern   Rome  1\n Rome    Oslo 4e0\n",
        ",source,target,value\n0,Oslo,Bern,2.5\n1,Bern,Rome,1\n2,Rome,Oslo,4\n",
        '"","a","b","weight"\n"1","Oslo","Bern",2.5\n"2","Bern","Rome",1\n"3","Rome","Oslo",4\n',
        "town other weight\nOslo Bern 2.5\nBern Rome 1\nRome Oslo 4\n",
        "Roads\nOslo Bern 2.5\nBern Rome 1\nRome Oslo 4\n",
        "The roads of Europe\nOslo Bern 2.5\nBern Rome 1\nRome Oslo 4\n",
        "The roads of Europe\nOslo\tBern\t2.5\nBern\tRome\t1\nRome\tOslo\t4\n",
        "Our roads,,\nOslo,Bern,2.5\nBern,Rome,1\nRome,Oslo,4\n",
        'Oslo Bern {"weight": 2.5}\nBern Rome #near\nRome Oslo 4\n',
        "Oslo Bern {'weight': 2.5}\nBern Rome {}\nRome Oslo {'weight': 4}\n",
        "Oslo, Bern, 1.5\nBern, Rome, 1\nRome, Oslo, 4\nBern, Oslo, 1\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_graph(tmp_path, text):
    graph = in_silence(tmp_path, text)
    assert (graph, graph.names) == (CLEAN, CLEAN.names)


@pytest.mark.parametrize("above", ["town other trips", "Lima Quito", "New York Bern", "Oslo;Bern;1"])
def test_a_line_that_may_be_an_edge_or_a_header_is_refused_until_it_is_skipped(tmp_path, above):
    text = f"{above}\n Oslo   Bern 2.5\n Bern   Rome  1\n Rome    Oslo 4e0\n"
    with pytest.raises(ValueError, match=r"line 1 may be an edge.*--skip 1"):
        read(tmp_path, text)
    graph = in_silence(tmp_path, text, skip=1)
    assert (graph, graph.names) == (CLEAN, CLEAN.names)


def test_numbers_stay_numbers_also_in_a_gzipped_file(tmp_path):
    (path := tmp_path / "edges.csv.gz").write_bytes(gzip.compress(b"a,b\n3,1\n1,0\n"))
    with warnings.catch_warnings(action="error"):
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
        ("Source,Target,Id\na,b,7\n", ("a", "b"), [1, 1]),
        ("Our roads\n0 1 5\n", None, [5, 5]),
        ("1 2\n2 3\n3 1\n", None, [1] * 6),
        ("1 1 2\n1 2 1\n2 3 1\n", None, [2, 1, 1, 1, 1]),
        ("x,Apt #2,5\nx,Apt #3,1\n", ("x", "Apt #2", "Apt #3"), [5, 1, 5, 1]),
        ("1.0 2.000000e+00 5e-1\n0.000000e+00 1 2\n", None, [2, 2, 0.5, 0.5]),
        ("a a\na b\n", ("a", "b"), [1, 1, 1]),
        ("1 49999999\n", (1, 49999999), [1, 1]),
        ("Smith, J;Doe, K\nDoe, K;Lee, M\n", ("Smith, J", "Doe, K", "Lee, M"), [1] * 4),
        ("{1} {} 2\n{} a{} 3\n", ("{1}", "{}", "a{}"), [2, 2, 3, 3]),
        ("source,target,count,weight\na,b,5,6\n", ("a", "b"), [6, 6]),
        ("0;1;2,5\n1;2;2.000\n", None, [2.5, 2.5, 2000, 2000]),
        ("0 1\n1\t2\n2\t3\n", None, [1] * 6),
        ("Paris (a, b);Rome;2\n", ("Paris (a, b)", "Rome"), [2, 2]),
    ],
)
def test_nothing_is_mistaken_for_a_weight_a_header_or_a_comment(tmp_path, text, names, weights):
    graph = read(tmp_path, text)
    assert (graph.names, graph.weights.data.tolist()) == (names, weights)


@pytest.mark.parametrize(
    "text", ["source,target,year\n0,1,7\n", "source,target,year,kind\n0,1,7,x\n", ",a,b,year\n0,0,1,7\n"]
)
def test_a_column_that_may_be_the_weight_is_refused_until_it_is_named(tmp_path, text):
    with pytest.raises(ValueError, match=r"line 1: the column 'year' may or may not be the weight\. Name it"):
        read(tmp_path, text)
    assert in_silence(tmp_path, text.replace("year", "weight")).weights[0, 1] == 7


@pytest.mark.parametrize("twin", ["ROME", "Rome.", "\uff32ome"])
def test_names_that_differ_only_in_case_width_or_a_period_get_a_warning(tmp_path, twin):
    with pytest.warns(RuntimeWarning, match=f"'Rome' and '{twin}' are taken for two vertices"):
        read(tmp_path, f"Oslo Rome 1\n{twin} Oslo 2\n")


def test_the_second_header_of_two_joined_files_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3 repeats the header"):
        read(tmp_path, "source,target\na,b\nsource,target\nb,c\n")


@pytest.mark.parametrize("text", ["ann bob\ncat dan\ndan eve\n", "ann,bob\ncat,dan\neve,fay\n"])
def test_a_first_edge_that_may_be_a_header_is_never_dropped(tmp_path, text):
    with pytest.raises(ValueError, match=r"line 1 may be an edge.*--skip 0.*--skip 1"):
        read(tmp_path, text)
    assert len(edges_of(in_silence(tmp_path, text, skip=0))) == 3
    assert in_silence(tmp_path, text, skip=1).names[:3] == ("cat", "dan", "eve")


@pytest.mark.parametrize("sizes", ["4 3", "4 4 3"])
def test_a_line_that_may_give_the_sizes_is_refused_until_skip_settles_it(tmp_path, sizes):
    text = f"{sizes}\n0 1\n1 2\n2 3\n"
    with pytest.raises(ValueError, match=r"line 1 may be an edge, or the numbers.*--skip 0.*--skip 1"):
        read(tmp_path, text)
    assert len(edges_of(in_silence(tmp_path, text, skip=0))) == 4
    assert in_silence(tmp_path, text, skip=1) == Graph.from_edges([(0, 1), (1, 2), (2, 3)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\n0 1 1\n\n1 2 heavy\n", "line 4: the weight 'heavy' is not a number"),
        ("0 1 1\r\n1 2 -3\r\n", "line 2: the edge has weight -3"),
        ("0,1,1\n1,2,nan\n", "line 2: the weight 'nan' is not a number"),
        ("0 1\n2\n1 2\n", "line 2: expected two vertices"),
        ("0 1 1\n1 2 1 9\n", "line 2: expected two vertices"),
        ("source,target,weight\n0,1,1\n1,2,\n", "line 3: the weight is missing"),
        ("New York Bern 5\nBern Rome 1\nYork Bern 2\n", "line 1 may be an edge"),
        ("source,target\na,b,5\n", "line 2: expected the header's 2 columns"),
        ("a,b,weight\n0,1,1\n1,2,\n", "line 3: the weight is missing"),
        ("0;1;2,5\n1;2;2.25\n", "a decimal comma in '2,5', and a decimal point in '2.25'"),
        ("New York Bern 5\nOslo Rome 1\nRome Riga 2\n", "line 1 may be an edge"),
        ("a,b\n0,1\na,b\n1,2\n", "line 1 may be an edge"),
        ("Rows,2\nsource,target\n0,1\n1,2\n", "line 1 may be an edge"),
        ("trips,source,target\n5,a,b\n", "the column 'trips' may or may not be the weight"),
        ("source,target,trips\na,b,\nb,c,5\n", "the column 'trips' may or may not be the weight"),
        ("source,target,count,value\na,b,5,6\n", "the column 'value' may or may not be the weight"),
        ("4,3\n0,1\n1,2\n2,3\n", "or the numbers of vertices and edges"),
        ("Gate 1\t3\nGate 2\t3\n", "between tabs or spaces"),
        (",a,2.5\n,b,1\n,c,4\n", "line 1 may be an edge"),
        ("u v\na b\nb c\n", "line 1 may be an edge"),
        ('a b\nb "c\nc d"\nd a 2\n', "line 2: a quote opens in a vertex"),
        ("# nothing\n", "holds no edges"),
        ("source,target\n", "holds no edges"),
        ("%%MatrixMarket matrix\n2 2 1\n", "Matrix Market"),
        ("target,weight\nBirch,2.5\nCedar,1\nAlder,3\nElm,3\nAlder,4\n", "one column of vertices"),
        (",node,count\n0,7,2\n1,8,1\n", "one column of vertices"),
        ("0,0 0,1\n0,1 1,1\n", "between commas or spaces. Say which with --separator"),
        ("New York Bern {}\nBern Rome {}\n", "line 1 may be an edge"),
        pytest.param("[" + '{"u": 1, "v": 2}, ' * 10_000 + "]", "line 1: it is far too long", id="JSON"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_the_options_settle_what_a_file_leaves_open(tmp_path):
    assert in_silence(tmp_path, "0,0 0,1\n0,1 1,1\n", separator="space").names == ("0,0", "0,1", "1,1")
    assert in_silence(tmp_path, "a::b::2\n", separator="::").weights[0, 1] == 2
    assert in_silence(tmp_path, "a b\nc d\nd e\n", skip=0).names == tuple("abcde")
    latin = "Málaga Zürich\n".encode("cp1252")
    assert in_silence(tmp_path, latin, encoding="cp1252").names == ("Málaga", "Zürich")
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, latin)


def test_a_first_edge_is_kept_however_late_its_vertex_recurs(tmp_path):
    text = "hub root\n" + "".join(f"{end} {end + 1}\n" for end in range(200)) + "0 hub\n"
    assert len(edges_of(in_silence(tmp_path, text))) == 202


def test_weights_that_could_be_read_both_ways_are_refused_until_the_mark_is_given(command, tmp_path):
    (path := tmp_path / "edges.csv").write_text("a;b;1,200\nb;c;950\n")
    assert "--decimal" in command("records", path).stderr
    assert "decimal must be" in command("records", path, "--decimal", ";").stderr
    assert Graph.from_file(path, decimal=",").weights[0, 1] == 1.2
    assert GraphWalk.maker(tmp_path)("edges.csv", 4, 0.5, decimal=".").graph.weights[0, 1] == 1200


def test_a_sweep_file_passes_the_options_on(tmp_path):
    (tmp_path / "edges.txt").write_bytes("9/9\nå/b\n".encode("utf-16"))
    walk = GraphWalk.maker(tmp_path)("edges.txt", 4, 0.5, separator="/", skip=1, encoding="utf-16")
    assert walk.graph.names == ("å", "b")


def test_the_command_passes_the_options_on(command, tmp_path):
    (path := tmp_path / "edges.txt").write_bytes("9/9\nå/b/heavy\n".encode("cp1252"))
    status, _, err = command("records", path, "--separator", "/", "--skip", 1, "--encoding", "cp1252")
    assert (status, err.count("\n")) == (2, 1)
    assert "line 2: the weight 'heavy' is not a number" in err


def test_a_workbook_holds_edges(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("from", "to", "weight"), ("Oslo", "Bern", 2.5), ("Bern", "Rome", 1), ("Rome", "Oslo", 4)]:
        book.active.append(row)
    book.save(tmp_path / "edges.xlsx")
    assert Graph.from_file(tmp_path / "edges.xlsx") == CLEAN


# NetworkX


def test_numpy_weights_in_networkx_dictionaries_are_read(tmp_path):
    text = "".join(
        f"{ends} {{'weight': np.float64({w}.0)}}\n" for ends, w in [("1 2", 2), ("1 3", 4), ("2 3", 3)]
    )
    assert sorted(edges_of(in_silence(tmp_path, text)).values()) == [2, 3, 4]


NETWORKX = {
    "numbers": [(0, 1, {"weight": 2}), (1, 2, {"weight": 1e-9})],
    "names": [("a", "b", {"weight": np.float32(0.5)}), ("b", "c", {"weight": np.int64(3)})],
    "no weights": [("a", "b", {}), ("b", "c", {"colour": "red"})],
    "a grid": [((0, 0), (0, 1), {"weight": 2.5}), ((0, 1), (1, 1), {})],
    "any tuples": [(((0, 1), "x"), "hub", {}), ("hub", (np.int64(1),), {"weight": 4})],
    "other data": [
        ("a", "b", {"note": "red, #1 # x", "inner": {"weight": 9}, "weight": 2, "net_weight": 5}),
        ("b", "c", {"note": "it's 'weight': 7 }"}),
    ],
}


@pytest.mark.parametrize("delimiter", " ,\t;")
@pytest.mark.parametrize("name", NETWORKX)
def test_every_writer_of_networkx_gives_its_graph_back(tmp_path, name, delimiter):
    nx = pytest.importorskip("networkx")
    source, path = nx.Graph(NETWORKX[name]), tmp_path / "edges"
    weighted = {frozenset(map(str, (u, v))): w for u, v, w in source.edges(data="weight", default=1)}
    for write, options, expected in [
        (nx.write_edgelist, {}, weighted),
        (nx.write_edgelist, {"data": ["weight"]}, weighted),
        (nx.write_weighted_edgelist, {}, weighted),
        (nx.write_edgelist, {"data": False}, dict.fromkeys(weighted, 1)),
    ]:
        write(source, path, delimiter=delimiter, **options)
        assert edges_of(in_silence(tmp_path, path.read_text())) == expected, (write, options)


def test_networkx_multigraphs_bipartite_graphs_frames_and_packed_files(tmp_path):
    nx = pytest.importorskip("networkx")
    source = nx.MultiGraph([("a", 1, {"weight": 2}), ("a", 1, {"weight": 3}), ("b", 1, {"weight": 1})])
    nx.set_node_attributes(source, {"a": 0, "b": 0, 1: 1}, "bipartite")
    nx.write_edgelist(source, tmp_path / "edges.gz")
    nx.write_edgelist(source, tmp_path / "edges.bz2")
    nx.bipartite.write_edgelist(source, tmp_path / "bipartite")
    nx.to_pandas_edgelist(source).to_csv(tmp_path / "frame.csv")
    for path in tmp_path.iterdir():
        assert edges_of(Graph.from_file(path)) == {frozenset("a1"): 5, frozenset("b1"): 1}, path


def test_a_first_edge_with_a_dictionary_is_never_a_header(tmp_path):
    assert in_silence(tmp_path, "a,b,{}\nc,d,{}\nd,e,{}\n").names == tuple("abcde")


# Matrix Market

BANNER = "%%MatrixMarket matrix coordinate pattern symmetric\n"
RING = "4 4 4\n2 1\n3 2\n4 3\n4 1\n"


@pytest.mark.parametrize("above", [BANNER, BANNER[1:], BANNER.upper(), f"% a note\n{BANNER}% more\n"])
@pytest.mark.parametrize("name", ["ring.mtx", "ring.txt"])
def test_the_line_of_sizes_of_a_matrix_is_no_loop(tmp_path, above, name):
    assert in_silence(tmp_path, above + RING, name) == Graph.from_edges([(1, 0), (2, 1), (3, 2), (3, 0)])


@pytest.mark.parametrize("symmetry", ["symmetric", "general"])
@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
@pytest.mark.parametrize("weight", [3, 2.5e-7])
def test_a_matrix_that_scipy_wrote_reads_back(tmp_path, symmetry, form, weight):
    matrix = np.array([[0, weight, 0], [weight, 0, 1], [0, 1, 2]])
    scipy_io.mmwrite(file := io.BytesIO(), form(matrix), comment="a note", symmetry=symmetry)
    assert in_silence(tmp_path, bz2.compress(file.getvalue()), "matrix.mtx.bz2") == Graph(matrix)


def test_a_fraction_in_a_matrix_of_integers_is_kept(tmp_path):
    assert read(tmp_path, BANNER.replace("pattern", "integer") + "2 2 1\n2 1 1.5\n").weights[0, 1] == 1.5


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("pattern general", "2 2 1\n2 1", "must be symmetric"),
        ("pattern general", "2 3 1\n2 1", "2 by 3, not a square"),
        ("complex symmetric", "2 2 1\n2 1 1 1", "complex matrix"),
        ("pattern symmetric", "2 2 1\n2 1 7", "line 3 must be 'row column', not '2 1 7'"),
        ("real symmetric", "2 2 1\n2 1 1,5", "line 3 must be 'row column weight'"),
        ("real symmetric", "2 2 1\n2 1 -1", "has weight -1"),
        ("pattern symmetric", "3 3 2\n2 1", "Matrix Market"),
        ("pattern symmetric", "2 2 1\n1 0", "Matrix Market"),
        ("pattern symmetric", "9 9 99999999999\n2 1", "holds far fewer"),
    ],
)
def test_a_matrix_that_is_no_graph_is_refused(tmp_path, kind, body, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, f"%%MatrixMarket matrix coordinate {kind}\n{body}\n")


def test_a_matrix_without_its_banner_is_never_read_in_silence(tmp_path):
    with pytest.raises(ValueError, match=r"no %%MatrixMarket banner.*--skip"):
        read(tmp_path, RING, "ring.mtx")
    with pytest.raises(ValueError, match=r"line 1 may be an edge.*--skip"):
        read(tmp_path, RING)
    assert len(edges_of(in_silence(tmp_path, RING, "ring.mtx", skip=1))) == 4


# KONECT


def test_the_sides_of_a_bipartite_konect_graph_stay_apart(tmp_path):
    graph = in_silence(tmp_path, "% bip unweighted\n% 4 3 2\n1 1\n1 2\n2 1\n3 2\n", "out.bipartite")
    assert graph.names == ("left 1", "right 1", "right 2", "left 2", "left 3")
    assert list(edges_of(graph).values()) == [1] * 4


@pytest.mark.parametrize("header", ["% sym positive", "% asym multiposweighted"])
def test_the_times_of_a_konect_graph_are_left_out(tmp_path, header):
    text = f"{header}\n% 3 3 3\n1 2 1 1200000000\n2\t3\t2\t1200000500\n3 1 1 1200000900\n"
    assert in_silence(tmp_path, text, "out.times") == Graph.from_edges([(1, 2, 1), (2, 3, 2), (3, 1, 1)])


@pytest.mark.parametrize(
    ("kind", "message"), [("signed", "line 3: .* weight -1"), ("dynamic", "removes edges")]
)
def test_a_konect_graph_with_negative_edges_is_refused(tmp_path, kind, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, f"% sym {kind}\n1 2 +1 100\n1 2 -1 200\n")
