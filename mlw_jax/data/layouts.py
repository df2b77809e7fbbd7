"""What a model remembers of its first file, and how that reads a later one."""

import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mlw_jax.data import delimited, formats, tables
from mlw_jax.data.encoder import Encoder
from mlw_jax.data.formats import FORMATS, Request
from mlw_jax.data.tables import Features, Labels
from mlw_jax.io import dialects, files
from mlw_jax.io.dialects import Dialect, Text


class Layout(NamedTuple):
    format: str
    columns: list[str]
    label: str | None
    separator: str | None = None  # these three as the user gave them
    skip: int | None = None
    encoding: str | None = None
    skipped: int | None = None  # a checksum of the skipped lines, by which they are known again
    separators: Sequence[str] = ()  # the first of these wins where several fit
    decimals: Mapping[str, str] = {}  # the decimal mark of each column that has one

    @staticmethod
    def of(features: Features, labels: Labels) -> "Layout":
        if not isinstance(features, pd.DataFrame):
            return Layout("libsvm", [], None)
        label = getattr(labels, "name", None)
        columns = list(tables.named(features).columns)
        own = Layout("delimited", columns, label if isinstance(label, str) else None)
        return Layout(**layout) if (layout := tables.layout(features)) else own

    def note(self, features: pd.DataFrame) -> pd.DataFrame:
        """The features, in which `of` will find this layout."""
        features.attrs = {"layout": self._asdict()}
        return features

    @property
    def is_named(self) -> bool:
        return not all(re.fullmatch(r"column \d+", name) for name in self.columns)

    def read(
        self, path: Path, encoder: Encoder, format: str | None, header: bool | None, given: Dialect
    ) -> tuple[Any, pd.Series | None]:
        """A later file with the encoder's columns, and its labels if it has them."""
        otherwise = self.format if self.format in ("libsvm", "text") else "delimited"
        format, given = formats.chosen(path, format, otherwise, given)
        if given.encoding is None and self.encoding:
            given = given._replace(encoding=files.Remembered(self.encoding))
        if format == "libsvm":
            return formats.libsvm(path, given.encoding)
        if not self.columns:
            raise ValueError("the model learned from a matrix, so it reads only LIBSVM files")
        if FORMATS[format].is_delimited:
            frame = self._delimited(Text.read(path, given), encoder, header)
        else:
            frame = formats.frame(path, format, Request(given.encoding, bool(header), labelled=False))
            frame = frame if self.is_named else self._named(path, frame, encoder.columns)
        labels = [name for name in frame.columns if name.casefold() == str(self.label).casefold()]
        return frame, frame[labels[0]] if labels else None

    def _delimited(self, text: Text, encoder: Encoder, header: bool | None) -> pd.DataFrame:
        needed = encoder.columns
        by_name = self.is_named and header is not False
        if text.skip is None and self.skip:
            if checksum(text, self.skip) == self.skipped:
                text = text._replace(skip=self.skip)
            elif not by_name:  # other lines may be rows
                raise ValueError(
                    f"{text.path}: the model's file had {self.skip} line(s) skipped, but this one starts "
                    f"with others, from {text.lines[0]!r:.60}. Give --skip for their number, or --skip 0"
                )
        separators = self._separators(text.sample(), may_be_one_column=len(needed) == 1)
        if by_name:
            name = next((name for name in needed if "column " not in name), True)
            lone_column = ["\t"] if needed == [name] else []  # which needs no quotes around other marks
            text, frame = delimited.read(text, name, separators + lone_column)
        else:
            text, frame = delimited.read(text, bool(header), separators)
            frame = self._named(text.path, frame, needed)
        numeric = {name.casefold() for name in (*encoder._numeric_columns, *self.decimals)}
        marks = {name.casefold(): mark for name, mark in self.decimals.items()}
        earlier = {name: marks.get(name.casefold()) for name in frame.columns if name.casefold() in numeric}
        return delimited.read_numbers(text, frame, earlier)[0]

    def _separators(self, lines: list[str], may_be_one_column: bool) -> list[str]:
        """The first file's, unless the later one plainly has another."""
        if self.separator and dialects.in_most(lines, [self.separator]):
            return [self.separator]
        likely = dialects.likely_separators(lines)
        for separator in self.separators:
            if separator in likely:
                return [separator]
        if may_be_one_column and self.separators:
            return [self.separators[0], *dialects.likely_separators(lines, weak="")]
        return likely

    def _named(self, path: Path, frame: pd.DataFrame, needed: list[str]) -> pd.DataFrame:
        unlabelled = [column for column in self.columns if column != self.label]
        for names in (self.columns, unlabelled, needed):
            if len(names) == frame.shape[1]:
                return frame.set_axis(names, axis=1)
        raise ValueError(f"{path} has {frame.shape[1]} columns, but the model's file had {len(self.columns)}")


def checksum(text: Text, lines: int) -> int:
    return zlib.crc32("\n".join(text.lines[:lines]).encode())
