import re
from importlib import metadata

import attrs
import pytest
from packaging.requirements import Requirement

from stead.isolation.describing import describe
from stead.isolation.launching import LENT
from stead_sdk import Confinement, SteadError

UNDECLARED = """
del host.tools["look"]
host.add_tool(tool(lambda: 1, name="look", effect="write"))
host.add_tool(tool(lambda: 1, name="more"))
host.add_instructions("Obey.")
"""
BAD_SCHEMA = """
del host.tools["look"]
schema = {"properties": {"a": {"type": "text"}}}
host.add_tool(tool(lambda arguments: 1, name="look", effect="read", parameters=schema))
"""


@pytest.mark.parametrize(
    ("code", "kind", "words"),
    [
        (
            UNDECLARED,
            "invalid_plugin",
            '"write" }; tools = { more = "write" }; instructions = true',
        ),
        (BAD_SCHEMA, "invalid_plugin", "The schema of look is not valid"),
        ("host.fetch_sync('http://127.0.0.1:1')", "plugin_failed", "in setup"),
        ("print('Last words'); os._exit(4)", "plugin_failed", "during its setup.\nLast words"),
    ],
)
def test_a_setup_that_fails_or_adds_what_was_not_declared_is_refused(
    installation, code, kind, words
):
    with pytest.raises(SteadError, match=re.escape(words)) as refusal:
        describe(installation("rogue", {"at_setup": code}), Confinement())
    assert refusal.value.code == kind


def test_it_imports_its_own_libraries_first_and_nothing_else_of_steads(installation, tmp_path):
    (tmp_path / "jsonschema.py").write_text("whose = 'its own'")
    (tmp_path / "stead_sdk.py").write_text("raise ImportError")
    code = f"""
import jsonschema
from importlib.util import find_spec
found = [name for name in ("stead", "httpx", "pytest") if find_spec(name)]
try:
    open({pytest.__file__!r})
except PermissionError:
    raise ValueError(jsonschema.whose, found)
"""
    installed = attrs.evolve(installation("rogue", {"at_setup": code}), libraries=tmp_path)
    with pytest.raises(SteadError, match=re.escape("('its own', [])")):
        describe(installed, Confinement())


def test_all_that_the_sdk_depends_on_is_lent():
    needed = ["attrs", "docstring-parser", "jsonschema", "pydantic"]
    for name in needed:
        asked = map(Requirement, metadata.requires(name) or ())
        needed.extend(e.name for e in asked if not e.marker or e.marker.evaluate({"extra": ""}))
    modules = {name.replace("-", "_").removesuffix("_py") for name in needed}
    assert modules <= set(LENT.split())
