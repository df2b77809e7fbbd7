"""Readies docstrings for the reference, where they must read as they do in a terminal."""

import re

import griffe


class Fenced(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = one_result(fenced(obj.docstring.value))


def fenced(text: str) -> str:
    """Markdown would take an example for a quotation."""
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.M)


def one_result(text: str) -> str:
    """Griffe would take each line under `Returns:` for a result of its own, unless it is indented further."""

    def indented(found: re.Match[str]) -> str:
        return found[1] + re.sub(r"\n +", "\n" + 8 * " ", found[2])

    return re.sub(r"^(Returns:\n.+)((?:\n .+)*)", indented, text, flags=re.M)
