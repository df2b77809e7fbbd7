"""The public names, signatures and options are pinned in public_api.txt. A loss needs an upgrade step."""

import inspect
import re
import shlex

import pytest
import typer

import mlw_jax as mlw
from mlw_jax import cli
from tests import ROOT

COMMANDS = typer.main.get_command(cli.app).commands


def public():
    modules = {
        module: module.__all__ for module in (mlw, mlw.theory, mlw.theory.bounds, mlw.walks, mlw.testing)
    }
    modules[mlw.protocols] = set(mlw.protocols.__all__) - {"State", *mlw.__all__}
    for module, names in (modules | {mlw.data: [*mlw.data.__all__, "Classifier"]}).items():
        for name in names:
            if not (name.startswith("_") or inspect.ismodule(value := getattr(module, name))):
                yield f"{module.__name__}.{name}", value


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    if any(one.name.startswith("_") and one.default is one.empty for one in parameters):
        return ""  # only the package makes one
    bare = [one.replace(annotation=one.empty) for one in parameters if not one.name.startswith("_")]
    return str(inspect.Signature([one for one in bare if one.name != "self"]))


def surface():
    for name, value in public():
        yield name + signature(value)
        ours = [kind for kind in getattr(value, "__mro__", ()) if kind.__module__.startswith("mlw_jax")]
        for member in {member for kind in ours for member in [*vars(kind), *inspect.get_annotations(kind)]}:
            if not (member.startswith("_") or member.endswith("_request")):  # scikit-learn adds those
                found = getattr(value, member, None)
                yield f"{name}.{member}" + (signature(found) if callable(found) else "")
        if (
            hasattr(value, "weights")
            and hasattr(value, "step")
            and value not in (mlw.Expanded, mlw.MistakeDriven)
        ):
            yield from (f"{name} state.{field}" for field in value().init(4)._fields)
    for name, command in COMMANDS.items():
        yield from (f"mlw {name} {flag}" for one in command.params for flag in one.opts + one.secondary_opts)


def test_the_public_names_and_signatures_are_those_that_are_pinned():
    assert sorted(surface()) == (ROOT / "tests" / "public_api.txt").read_text().splitlines()


def test_each_public_name_is_in_the_reference_and_each_function_has_an_example():
    reference = (ROOT / "docs" / "api.md").read_text().splitlines()
    for name, value in public():
        assert f"::: {name}" in reference or f"::: {name.rpartition('.')[0]}" in reference, name
        assert value.__doc__, name
        assert inspect.isclass(value) or ">>>" in value.__doc__, name


def section(value, title):
    return "".join(re.findall(rf"^{title}:\n((?: .+\n)+)", inspect.cleandoc(value.__doc__) + "\n", re.M))


def test_each_public_function_and_constructor_documents_its_arguments_and_its_result():
    lacking = []
    for name, value in public():
        if getattr(value, "_is_protocol", False) or not signature(value):  # users make none of those
            continue
        named = re.findall(r"^    \**(\w+):", section(value, "Args") + section(value, "Attributes"), re.M)
        given = inspect.signature(value)
        lacking += [f"{name}: {one}" for one in given.parameters if one not in named and one[0] != "_"]
        gives = not inspect.isclass(value) and given.return_annotation not in (None, "None")
        lacking += [f"{name}: Returns"] * (gives and not section(value, "Returns"))
    assert not lacking


def parse(line):
    _, name, *words = shlex.split(line.partition(" > ")[0], comments=True)
    COMMANDS[name].make_context(name, words)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(name):
    parse(re.search(r"Example: (.*)", COMMANDS[name].help)[1])


def test_the_commands_in_the_docs_parse():
    pages = [ROOT / "experiments" / "README.md", *ROOT.glob("docs/*.md")]
    lines = [line for page in pages for line in re.findall(r"^mlw \w.*", page.read_text(), re.MULTILINE)]
    assert len(lines) > 20
    for line in lines:
        parse(line)


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {mlw.__version__}\n" in (ROOT / "CITATION.cff").read_text()
