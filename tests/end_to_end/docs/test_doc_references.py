"""Every flag, report field and header is in the docs, and every Python name in a docstring."""

import inspect
import re

import pytest
import tilework
import tilework.convert

from tests.end_to_end.docs.doc_commands import FLAG, flags_of, subcommands
from tests.end_to_end.docs.doc_pages import PAGES
from tests.harness import ROOT

HEADERS = sorted((ROOT / "include/tilework").glob("*.h"))
MODULES = [tilework, tilework.checker, tilework.cutile, tilework.triton, tilework.convert]


def words(texts):
    return set(re.findall(r"\w+", " ".join(texts)))


def all_flags():
    return flags_of().union(*map(flags_of, subcommands()))


def test_every_flag_is_on_a_page():
    code = " ".join(code for page in PAGES.values() for code in page.code())
    # The pages give --output by its short name.
    assert all_flags() - set(re.findall(FLAG, code)) <= {"--output"}


def test_every_flag_in_a_table_of_flags_exists():
    text = "\n".join(page.text for page in PAGES.values())
    tables = "".join(re.findall(r"^\| Flag \|.*?\n\n", text, re.MULTILINE | re.DOTALL))
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", tables, re.MULTILINE))
    assert set(re.findall(FLAG, first_cells)) - all_flags() == set()


def test_every_field_of_a_report_is_on_a_page():
    table = (ROOT / "src/inspect/report/fields.h").read_text().partition("clang-format off")[2]
    fields = set(re.findall(r'(?:\bF\(|Field\(")(\w+)\b(?!, Never)', table))
    assert len(fields) > 100
    assert fields - words(code for page in PAGES.values() for code in page.code()) == set()


def quoted(thing):
    """The words between backquotes in its own docstring."""
    return words(re.findall(r"`(.*?)`", thing.__doc__ or ""))


def unexplained(thing, owner):
    """What its docstring leaves out. That of its class or module may explain shared keywords."""
    if not thing.__doc__ or thing.__doc__.startswith(f"{thing.__name__}("):  # A NamedTuple's.
        yield f"{thing.__qualname__} has no docstring"
    names = set()
    if inspect.isclass(thing):
        constructor = vars(thing).get("__init__")
        source = inspect.getsource(constructor) if constructor else ""
        names.update(re.findall(r"self\.([a-z]\w*) =", source))
        names.update(inspect.get_annotations(thing), getattr(thing, "_fields", ()))
        for name in vars(thing).keys() - names:
            if name[0] != "_":
                member = getattr(thing, name)
                yield from unexplained(getattr(member, "fget", member), thing)
    else:
        for name, parameter in inspect.signature(thing).parameters.items():
            names.add(name)
            for keywords in re.findall(r"Unpack\[.*?(\w+)\]", str(parameter.annotation)):
                names.update(thing.__globals__[keywords].__annotations__.keys() - quoted(owner))
    for name in sorted(names - quoted(thing) - {"self"}):
        yield f"{thing.__qualname__} does not explain {name}"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_python_name_is_explained_in_a_docstring(module):
    assert module.__doc__
    assert f"::: {module.__name__}" in PAGES["docs/python-reference.md"].text.splitlines()
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.ismodule(thing):
            assert thing in MODULES
        elif inspect.isclass(thing) or inspect.isfunction(thing):
            assert list(unexplained(thing, module)) == []
        else:  # The site cannot read a native function's docstring.
            assert name in quoted(module)


def test_the_cpp_page_names_every_header_and_no_other():
    named = {code for code in PAGES["docs/cpp-api.md"].code() if re.fullmatch(r"\w+\.h", code)}
    assert named == {header.name for header in HEADERS}


def test_the_tflite_page_lists_the_builtin_operators():
    table = (ROOT / "src/frontends/tflite/operators.def").read_text()
    custom = "32"
    rows = re.findall(r'(?m)^OP\((\d+), "(\w+)"', table)
    names = sorted(name for code, name in rows if code != custom)
    page = PAGES["docs/tflite.md"].text
    assert ", ".join(names) + "." in page.splitlines()
    assert f"[{len(names)} builtin operators]" in page
