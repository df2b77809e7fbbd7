"""A saved model: one `.npz` file, with a JSON text `about` and plain arrays."""

import dataclasses
import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from mlw_jax import __version__, files
from mlw_jax.data import catalogue
from mlw_jax.data.classes import Classes
from mlw_jax.data.columns import Thresholds, Values, Words
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.levels import Levels
from mlw_jax.data.readers import Layout

FORMAT, FORMAT_VERSION = "mlw-jax model", 1

_PARTS: dict[str, Any] = {"values": Values, "thresholds": Thresholds, "words": Words, "levels": Levels}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError)


class _Newer(Exception):
    pass


def save(model: Any, path: str | os.PathLike[str]) -> None:
    learner, encoder = model.learner, model.encoder
    if type(learner) not in catalogue.KINDS.values() or callable(getattr(learner, "optimiser", None)):
        kinds = ", ".join(catalogue.KINDS)
        raise TypeError(f"a file holds no code, so it can keep only {kinds}, with an optimiser by name")
    kinds_of_part = {kind: name for name, kind in _PARTS.items()}
    about = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "learner": {"name": learner.name, **catalogue.settings(learner)},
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
    arrays |= {f"state_{place}": np.asarray(leaf) for place, leaf in enumerate(jax.tree.leaves(model.state))}
    sink = io.BytesIO()
    np.savez_compressed(sink, about=np.array(json.dumps(about, default=str).encode()), **arrays)
    files.write_whole(Path(path).expanduser().resolve(), sink.getvalue())


def load(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of a `Model`."""
    path = Path(path).expanduser()
    content = io.BytesIO(path.read_bytes())
    try:
        with np.load(content, allow_pickle=False) as arrays:
            return _fields(arrays)
    except _Newer as newer:
        raise ValueError(f"{path} has {newer}: upgrade it") from None
    except _DAMAGE:
        raise ValueError(f"{path} is damaged, or is not a model that mlw-jax saved") from None


def _fields(arrays: Any) -> dict[str, Any]:
    about = json.loads(arrays["about"].item())
    if about["format"] != FORMAT:
        raise ValueError
    if about["format_version"] > FORMAT_VERSION:
        raise _Newer(f"format version {about['format_version']}, and this mlw-jax reads {FORMAT_VERSION}")
    learner = catalogue.make(**about["learner"])
    # Without a setting that a later release added, the learner would give other predictions.
    if unknown := set(about["learner"]) - {"name", *(field.name for field in dataclasses.fields(learner))}:
        raise _Newer(f"a learner with the setting {min(unknown)!r}, which this mlw-jax does not know")
    parts = tuple(_PARTS[part.pop("kind")](**part) for part in about["parts"])
    conjunctions = tuple(arrays[f"conjunctions_{k}"] for k in range(2, about["conjunctions"] + 1))
    encoder = Encoder(parts, about["negations"], conjunctions)

    wanted, structure = jax.tree.flatten(jax.eval_shape(lambda: learner.init(encoder.n)))
    leaves = [arrays[f"state_{place}"] for place in range(len(wanted))]
    if [(leaf.shape, leaf.dtype) for leaf in leaves] != [(leaf.shape, leaf.dtype) for leaf in wanted]:
        raise ValueError
    return {
        "learner": learner,
        "encoder": encoder,
        "state": jax.tree.unflatten(structure, leaves),
        "rows": int(about["rows"]),
        "mistakes": int(about["mistakes"]),
        "_classes": Classes(**about["classes"]),
        "_layout": Layout(**about["layout"]),
        "_collapsed": bool(about["collapsed"]),
    }
