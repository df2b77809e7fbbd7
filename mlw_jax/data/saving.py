"""A saved model: one `.npz` file, with a JSON text `about` and plain arrays."""

import contextlib
import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mlw_jax import __version__, registry
from mlw_jax._core import checks
from mlw_jax._core.parts import name_of
from mlw_jax._core.protocols import Learner
from mlw_jax.data.classes import Classes
from mlw_jax.data.columns import Thresholds, Values, Words
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.lanes import first_state
from mlw_jax.data.levels import Levels
from mlw_jax.data.readers import Layout
from mlw_jax.data.settings import settings
from mlw_jax.io import files

FORMAT, FORMAT_VERSION = "mlw-jax model", 2

_PARTS: dict[str, Any] = {"values": Values, "thresholds": Thresholds, "words": Words, "levels": Levels}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError)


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


def description(learner: Learner) -> dict[str, Any]:
    """The name and settings, if they give this very learner again."""
    about = {"name": name_of(learner), **settings(learner)}
    with contextlib.suppress(TypeError, ValueError):
        again = registry.build(registry.find("learner", about["name"]), **json.loads(json.dumps(about)))
        ours, theirs = ((jax.tree.structure(one), settings(one)) for one in (again, learner))
        if ours == theirs:
            return about
    raise TypeError(
        f"a file holds no code, so it cannot keep {learner!r:.60}: its class must be built in or given to "
        "mlw.register, and its arguments must be numbers or names"
    )


def load(path: str | os.PathLike[str]) -> tuple[Any, ...]:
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


def _fields(arrays: Any) -> tuple[Any, ...]:
    about = json.loads(arrays["about"].item())
    if about["format"] != FORMAT:
        raise ValueError
    if (version := about["format_version"]) > FORMAT_VERSION:
        raise _Unknown(f"format version {version}, and this mlw-jax reads {FORMAT_VERSION}: upgrade it")
    name = about["learner"].pop("name")
    if (kind := registry.kinds("learner").get(registry.plain(name))) is None:
        raise _Unknown(f"the learner {name!r}: register its class first, or give its module to --import")
    # Without a setting that a later release added, the learner would give other predictions.
    for key in about["learner"]:
        if registry.plain(key) not in registry.arguments(kind):
            raise _Unknown(f"a learner with the setting {key!r}, which this mlw-jax does not know: upgrade")
    learner = registry.build(kind, **about["learner"])
    parts = tuple(_PARTS[part.pop("kind")](**part) for part in about["parts"])
    conjunctions = tuple(arrays[f"conjunctions_{k}"] for k in range(2, about["conjunctions"] + 1))
    encoder = Encoder(parts, about["negations"], conjunctions)

    stored = about["classes"]
    labels = (stored["negative"], stored["positive"]) if version == 1 else tuple(stored["labels"])
    classes = Classes(labels, stored["rest"])

    first, structure = jax.tree.flatten(jax.eval_shape(lambda: first_state(learner, encoder.n, classes)))
    leaves = [arrays[f"state_{place}"] for place in range(len(first))]
    leaves = jax.tree.map(
        lambda x, like: jax.random.wrap_key_data(x) if checks.is_key(like) else x, leaves, first
    )
    if [(leaf.shape, leaf.dtype) for leaf in leaves] != [(leaf.shape, leaf.dtype) for leaf in first]:
        if kind in registry.built_in():
            raise ValueError
        raise _Unknown(f"a state that does not fit {name!r}, whose class must have changed since")
    counts = int(about["rows"]), int(about["mistakes"])
    rest = classes, Layout(**{"first_fit": version == 1} | about["layout"]), bool(about["collapsed"])
    return learner, encoder, jax.tree.unflatten(structure, leaves), *counts, *rest
