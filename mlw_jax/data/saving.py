"""A saved model: one `.npz` file, with a JSON text `about` and plain arrays."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from mlw_jax import __version__, migrations, registry
from mlw_jax._core import checks
from mlw_jax._core.declarations import Declaration, plain
from mlw_jax._core.parts import name_of
from mlw_jax._core.protocols import Learner, State
from mlw_jax.data.classes import Classes
from mlw_jax.data.columns import Categories, Thresholds, Words
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.lanes import first_state
from mlw_jax.data.layouts import Layout
from mlw_jax.data.levels import Levels
from mlw_jax.data.settings import named_settings, settings
from mlw_jax.io import files
from mlw_jax.migrations import Json

FORMAT, FORMAT_VERSION = "mlw-jax model", 3

_PARTS: dict[str, Any] = {"values": Categories, "thresholds": Thresholds, "words": Words, "levels": Levels}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError)

_Arrays = Mapping[str, NDArray[Any]]
_Fields = tuple[Learner, Encoder, State, int, int, Classes, Layout, bool]


class _Unknown(Exception):
    """What a sound file has, and this process lacks."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    encoder = model.encoder
    kinds_of_part = {kind: name for name, kind in _PARTS.items()}
    about = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "learner": description(model.learner),
        "parts": [{"kind": kinds_of_part[type(part)], **part._asdict()} for part in encoder._parts],
        "negations": encoder._negations,
        "conjunctions": len(encoder._conjunctions) + 1,
        "classes": model._classes._asdict(),
        "layout": model._layout._asdict(),
        "rows": model.rows,
        "mistakes": model.mistakes,
        "collapsed": model._collapsed,
    }
    arrays: dict[str, Any] = {f"conjunctions_{k}": codes for k, codes in enumerate(encoder._conjunctions, 2)}
    for place, leaf in enumerate(jax.tree.leaves(model.state)):
        arrays[f"state_{place}"] = jax.random.key_data(leaf) if checks.is_key(leaf) else jnp.asarray(leaf)
    sink = io.BytesIO()
    np.savez_compressed(sink, about=np.array(json.dumps(about, default=str).encode()), **arrays)
    files.write_whole(Path(path).expanduser().resolve(), sink.getvalue())


def description(learner: Learner) -> Json:
    """The name and settings, if they give this very learner again."""
    about = named_settings(learner)
    with contextlib.suppress(TypeError, ValueError):
        again = registry.build(registry.find("learner", about["name"]), **json.loads(json.dumps(about)))
        ours, theirs = ((jax.tree.structure(one), settings(one)) for one in (again, learner))
        if ours == theirs:
            return about
    raise TypeError(
        f"a file holds no code, so it cannot keep {learner!r:.60}: its class must be built in or given to "
        "mlw.register, and its arguments must be numbers or names"
    )


def load(path: str | os.PathLike[str]) -> _Fields:
    """The fields of a `Model`, in order."""
    path = Path(path).expanduser()
    content = io.BytesIO(path.read_bytes())
    try:
        with np.load(content, allow_pickle=False) as arrays:
            return _fields(arrays)
    except _Unknown as unknown:
        raise ValueError(f"{path} has {unknown}") from None
    except _DAMAGE:
        raise ValueError(f"{path} is damaged, or is not a model that mlw-jax saved") from None


def _fields(arrays: _Arrays) -> _Fields:
    about = _about(arrays)
    learner = _learner(about["learner"])
    parts = tuple(_PARTS[part.pop("kind")](**part) for part in about["parts"])
    conjunctions = tuple(arrays[f"conjunctions_{k}"] for k in range(2, about["conjunctions"] + 1))
    encoder = Encoder(parts, about["negations"], conjunctions)
    classes = Classes(tuple(about["classes"]["labels"]), about["classes"]["rest"])
    state = _state(arrays, learner, encoder.n, classes)
    rows, mistakes = int(about["rows"]), int(about["mistakes"])
    layout = Layout(**about["layout"])
    return learner, encoder, state, rows, mistakes, classes, layout, bool(about["collapsed"])


def _about(arrays: _Arrays) -> Json:
    about = json.loads(arrays["about"].item())
    if about["format"] != FORMAT:
        raise ValueError
    version = about["format_version"]
    if version > FORMAT_VERSION:
        raise _Unknown(f"format version {version}, and this mlw-jax reads {FORMAT_VERSION}: upgrade it")
    return migrations.model(about)


def _learner(stored: Json) -> Learner:
    learner: Learner = registry.build(_known_class(stored), **stored)
    return learner


def _known_class(stored: Json, role: str = "learner") -> type:
    """That of a part, if the classes and settings of all the parts within it are known too."""
    try:
        kind = registry.find(role, stored["name"])
    except ValueError:
        advice = "register its class first, or give its module to --import"
        raise _Unknown(f"the {role} {stored['name']!r}: {advice}") from None
    # Without a setting that a later release added, the learner would give other predictions.
    declaration = Declaration[object](kind)
    for key in stored.keys() - {"name"}:
        if not declaration.takes(key):
            raise _Unknown(f"a learner with the setting {key!r}, which this mlw-jax does not know: upgrade")
        for inner in stored[key] if isinstance(stored[key], list) else [stored[key]]:
            parameter = declaration.parameters[plain(key)]
            if isinstance(inner, dict) and (own := registry.role_of_table(inner, parameter, role)):
                _known_class(inner, own)
    return kind


def _state(arrays: _Arrays, learner: Learner, n: int, classes: Classes) -> State:
    expected, structure = jax.tree.flatten(jax.eval_shape(lambda: first_state(learner, n, classes)))
    leaves = []
    for place, like in enumerate(expected):
        stored = arrays[f"state_{place}"]
        leaves.append(jax.random.wrap_key_data(jnp.asarray(stored)) if checks.is_key(like) else stored)
    if [(leaf.shape, leaf.dtype) for leaf in leaves] == [(like.shape, like.dtype) for like in expected]:
        return jax.tree.unflatten(structure, leaves)
    if type(learner) in registry.built_in():
        raise ValueError
    raise _Unknown(f"a state that does not fit {name_of(learner)!r}, whose class must have changed since")
