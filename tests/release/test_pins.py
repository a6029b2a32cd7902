"""The pins install on every Python that the README names, not only on the one that wrote them."""

import re
import sys
import tomllib
from importlib.metadata import metadata, packages_distributions, version
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ops.pythons import NEWEST, OLDEST, REFUSED

ROOT = Path(__file__).parents[2]
PYTHONS = [
    f"3.{minor}.{patch}"
    for minor in range(OLDEST[1], NEWEST[1] + 1)
    for patch in range(20)
    if (3, minor, patch) != REFUSED
]


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt"])
def test_every_pin_accepts_every_python(name):
    lines = (ROOT / "ops" / name).read_text().splitlines()
    for pin in (Requirement(line) for line in lines if not line.startswith("#")):
        assert version(pin.name) in pin.specifier, "this would judge another release"
        accepted = SpecifierSet(metadata(pin.name).get("Requires-Python", ""))
        assert [python for python in PYTHONS if python not in accepted] == [], pin


def test_the_readme_names_those_pythons():
    assert f"Python 3.{OLDEST[1]} to 3.{NEWEST[1]}" in (ROOT / "README.md").read_text("utf-8")


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(line).name) for line in required}
    sources = "\n".join(
        f.read_text() for top in ("worker", "producers") for f in (ROOT / top).rglob("*.py")
    )
    imported = set(
        re.findall(r"(?m)^ *(?:import (?=[\w.]+(?: as \w+)?$)|from (?=\S+ import ))(\w+)", sources)
    )
    providers = packages_distributions()
    for name in (
        imported - sys.stdlib_module_names - {"_typeshed", "freshdex", "freshdex_producers"}
    ):
        assert declared & set(map(canonicalize_name, providers[name])), name
