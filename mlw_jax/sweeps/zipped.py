"""`zip` in a table of a sweep file, which makes several of its lists one axis."""

import itertools
import math
from collections.abc import Iterator

from mlw_jax._core import checks
from mlw_jax._core.declarations import plain
from mlw_jax.sweeps.axes import MAX_AXIS
from mlw_jax.sweeps.grid import check_lengths
from mlw_jax.sweeps.toml_tables import TomlTable


def links(table: TomlTable) -> list[list[str]]:
    """The groups of keys that a table links. Their lists have one length."""
    given = table.axis_of_lists("zip") if "zip" in table.values else []
    if not all(isinstance(group, list) and len(group) > 1 for group in given):
        table.refuse('zip must list two keys or more, as in zip = ["n", "p"]', "zip")
    groups = [[plain(str(key)) for key in group] for group in given]
    others = [key for key in table.values if key != "zip"]
    linked = set()
    for key in itertools.chain(*groups):
        if key not in others:
            table.refuse(f"zip links the keys beside it: {checks.unknown('key', key, others)}", "zip")
        if key in linked:
            table.refuse(f"zip names {key} twice", "zip")
        if not isinstance(table.values[key], list):
            table.refuse(f"zip names {key}, which is not a list", key)
        linked.add(key)
    for group in groups:
        lists = {key: table.axis(key) for key in group}
        with table.blamed("zip"):
            check_lengths(lists)
    return groups


def unzipped(table: TomlTable) -> Iterator[TomlTable]:
    """The tables that it stands for, each with one entry of every linked list in place of that list."""
    groups = links(table)
    lengths = [len(table.values[group[0]]) for group in groups]
    with table.blamed("zip"):
        checks.whole("the number of linked values", math.prod(lengths), 1, MAX_AXIS)
    unlinked = {key: value for key, value in table.values.items() if key != "zip"}
    for places in itertools.product(*map(range, lengths)):
        linked = {key: unlinked[key][i] for group, i in zip(groups, places, strict=True) for key in group}
        yield table.with_values(unlinked | linked)
