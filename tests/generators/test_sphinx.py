"""Sphinx's pages, anchors, includes, conditions and cross-references, in both syntaxes."""

import shutil
import subprocess
from pathlib import Path
from urllib.parse import urldefrag

import pytest
from lxml import html

from freshdex.document import BlockKind
from freshdex.generators.site import ConfigError
from freshdex.generators.sphinx.config import matches
from ops.bench_sites import compare, read_site
from tests.clean.conftest import in_this_process  # noqa: F401
from tests.support.files import write
from tests.support.programs import program

pytestmark = pytest.mark.usefixtures("in_this_process")

BASE = "https://tides.example.com/"
CONF = f"""\
import os
project = "Tides"
version = "2.1"
release = version + ".4"
language = "en"
html_baseurl = os.environ.get("CANONICAL_URL", "{BASE}")
extensions = ["myst_parser", "sphinx.ext.extlinks", "sphinx.ext.todo"]
extensions.append("sphinx.ext.ifconfig")
source_suffix = {{".rst": "restructuredtext", ".txt": "restructuredtext"}}
exclude_patterns = ["drafts", "**/*.wip.rst"]
tracker = "https://bugs.example.com"
extlinks = {{"bug": (f"{{tracker}}/%s", "bug %s")}}
rst_epilog = ".. |harbour| replace:: Port {{}}".format("Ellen")
myst_enable_extensions = ["substitution", "colon_fence", "deflist"]
myst_heading_anchors = 3
myst_substitutions = {{"boat": "the *Skua*"}}
tags.add("public")
"""
PROJECT = {
    "pyproject.toml": "",
    "CHANGES.rst": "Preamble unwanted.\n\n.. releases\n\n2.1\n---\n\nMended :bug:`7`.\n",
    "NOTES.md": "Unwanted badge.\n<!-- start -->\n## Carried over\n\nSee {ref}`mooring`.\n",
    "src/gauge.py": """\
import unwanted

class Gauge:
    @property
    def depth(self):
        # begin
        return sounding
        finish()
""",
    "docs/conf.py": CONF,
    "docs/index.rst": """\
:tocdepth: 2

Tides at |harbour|
==================

Release |release|. Read :doc:`guide/mooring`, :ref:`mooring`, :ref:`this part <second-notes>`,
:ref:`myst-label` and :term:`ebbs <Ebb>`. Call :func:`tides.predict` or :meth:`~tides.Gauge.read`
with :option:`tide --port`, as :pep:`8` says.

===================== =====
Where                 When
===================== =====
:doc:`changes`        daily
===================== =====

.. toctree::
   :caption: Pages
   :glob:
   :maxdepth: 1

   guide/*
   History <changes>

.. toctree::
   :hidden:

   api
   plain

.. only:: html and public

   Ferries
   -------

   Open to everybody.

.. only:: internal

   Unwanted telephone.

   .. include:: parts/private.rst

.. ifconfig:: version == "2.1"

   Current edition.

.. ifconfig:: release in ("1.0", "1.1")

   Unwanted edition.

.. todo:: Unwanted chore.

This is how to include::

   .. include:: example.rst

.. include:: parts/warning.rst
""",
    "docs/changes.rst": "Changes\n=======\n\n"
    ".. include:: ../CHANGES.rst\n   :start-after: releases\n",
    "docs/plain.txt": "Plain\n=====\n\n.. include:: ../NOTES.md\n"
    "   :parser: myst_parser.sphinx_\n   :start-after: start -->\n",
    "docs/parts/warning.rst": ".. warning:: Mind the current.\n",
    "docs/parts/private.rst": "Unwanted password.\n",
    "docs/drafts/plan.rst": "Plan\n====\n\nUnwanted plan.\n",
    "docs/guide/next.wip.rst": "Next\n====\n\nUnwanted too.\n",
    "docs/guide/mooring.rst": """\
.. _mooring:

Mooring a ``boat``
==================

Notes
-----

.. literalinclude:: ../../src/gauge.py
   :pyobject: Gauge.depth
   :start-after: begin
   :end-before: finish
   :dedent:
   :language: python

.. _second-notes:

Notes
-----

- Then:

  .. literalinclude:: /../src/gauge.py
     :lines: 3-4

Приливы
-------

.. glossary::

   Ebb
   Ebb tide
      The falling water.
""",
    "docs/guide/sailing.md": """\
# Sailing {{ boat }}

Version {sub-ref}`version`, with `{ref}` and {py:class}`tides.Gauge`.
% Unwanted comment.

See [](mooring.rst), [the wind](#wind--waves), <project:#mooring>, {doc}`../api`, {bug}`9`,
{term}`Flood` and [ropes](second-notes).

(myst-label)=
## Labelled

::::{note}
Reef early.

:::{only} internal
Unwanted channel.
:::
::::

## Wind & waves

1. First:

   ```{literalinclude} ../../src/gauge.py
   :start-at: "return"
   :end-at: sounding
   ```

```{list-table}
:header-rows: 1

* - Force
  - Sail
* - Six
  - Storm jib
```

## 1984

```{eval-rst}
.. note:: Embedded, with :ref:`mooring`.
```

```{glossary}
Flood
: The rising water.
```

```{include} ../../NOTES.md
:start-after: start -->
```
""",
    "docs/api.rst": """\
Reference
=========

.. module:: tides

.. function:: predict(port)

   Uses :class:`Gauge`.

.. class:: Gauge

   .. method:: read()

      Returns metres.

.. program:: tide

.. option:: -p, --port NAME

   Chooses it.
""",
}


@pytest.fixture
def read(tmp_path):
    def read(files, conf=""):
        own = {"conf.py": f"html_baseurl = {BASE!r}\nextensions = ['myst_parser']\n{conf}"}
        return read_site(write(tmp_path / "small", own | {"index.rst": "Home\n====\n"} | files))

    return read


def links_of(document):
    return {link.text.strip("`"): link.url.removeprefix(BASE) for link in document.links}


def anchors_of(document):
    return [block.anchor for block in document.blocks if block.kind is BlockKind.HEADING]


def test_a_project_is_read_as_its_readers_see_it(tmp_path):
    site = read_site(write(tmp_path / "tides", PROJECT))
    pages = {url.removeprefix(BASE).removesuffix(".html"): d for url, d in site.documents.items()}
    assert set(pages) == {"index", "changes", "plain", "api", "guide/mooring", "guide/sailing"}
    assert {path: error.detail for path, error in site.left_out.items()} == {
        "docs/drafts/plan.rst": "`exclude_patterns` in conf.py has 'drafts'",
        "docs/guide/next.wip.rst": "`exclude_patterns` in conf.py has '**/*.wip.rst'",
        "docs/parts/private.rst": "it is only included, by index",
        "docs/parts/warning.rst": "it is only included, by index",
    }
    assert [name for name, page in pages.items() if "unwanted" in page.text.lower()] == []
    assert [name for name, page in pages.items() if page.unread] == []
    assert site.attributes[f"{BASE}index.html"].language == "en"

    home, mooring, sailing = pages["index"], pages["guide/mooring"], pages["guide/sailing"]
    for words in ("Port Ellen", "2.1.4", "Current edition", "Mind the", ".. include:: example"):
        assert words in home.text
    for page in (home, sailing):
        assert "conditional text" in [each.reason for each in page.left_out]
    assert "```python\nreturn sounding\n```" in mooring.text
    assert "| Six | Storm jib |" in sailing.text
    assert anchors_of(mooring) == ["mooring-a-boat", "notes", "second-notes", "id2"]
    assert anchors_of(sailing) == [
        *("sailing-the-skua", "myst-label", "wind-waves", "id1", "carried-over")
    ]
    assert links_of(home) == {
        "Mooring a boat": "guide/mooring.html",
        "this part": "guide/mooring.html#second-notes",
        "Labelled": "guide/sailing.html#myst-label",
        "ebbs": "guide/mooring.html#term-Ebb",
        "tides.predict": "api.html#tides.predict",
        "read": "api.html#tides.Gauge.read",
        "tide --port": "api.html#cmdoption-tide-p",
        "PEP 8": "https://peps.python.org/pep-0008/",
        "Changes": "changes.html",
        "Sailing the Skua": "guide/sailing.html",
        "History": "changes.html",
    }
    assert links_of(sailing) == {
        "tides.Gauge": "api.html#tides.Gauge",
        "Mooring a boat": "guide/mooring.html#mooring",
        "the wind": "guide/sailing.html#wind-waves",
        "Reference": "api.html",
        "bug 9": "https://bugs.example.com/9",
        "Flood": "guide/sailing.html#term-Flood",
        "ropes": "guide/mooring.html#second-notes",
    }
    terms = [b.anchor for b in pages["api"].blocks if b.kind is BlockKind.DEFINITION]
    assert terms == ["tides.predict", "tides.Gauge", "tides.Gauge.read", "cmdoption-tide-p"]


@pytest.mark.parametrize(
    "hosting",
    [
        "sphinx: {configuration: manual/en/conf.py, builder: dirhtml}",
        "sphinx: {configuration: manual/en/conf.py}\nbuild: {commands: [make dirhtml]}",
    ],
)
def test_read_the_docs_says_where_the_config_is_and_how_addresses_end(tmp_path, hosting):
    pages = {f"manual/en/{name}.rst": "Words.\n" for name in ("index", "a/index", "a/reindex")}
    configs = {".readthedocs.yaml": hosting, "manual/en/conf.py": f"html_baseurl = {BASE!r}"}
    site = read_site(write(tmp_path / "project", pages | configs))
    assert set(site.documents) == {BASE, f"{BASE}a/", f"{BASE}a/reindex/"}


@pytest.mark.parametrize(
    ("name", "source", "what"),
    [
        ("a.rst", ".. autoclass:: Gauge", "the output of autoclass"),
        ("a.rst", ".. chart::\n\n   tides", "the output of chart"),
        ("a.rst", "Is |version|.", "the setting version"),
        ("a.rst", "Is |nowhere|.", "the substitution nowhere"),
        ("a.rst", "See :ref:`nowhere`.", "the title of a cross-reference"),
        ("a.rst", ".. include:: .env", "the included file .env"),
        ("a.rst", ".. literalinclude:: ../outside.txt", "the included file ../outside.txt"),
        ("a.rst", ".. include:: loop.inc", "the included file loop.inc"),
        ("a.rst", ".. literalinclude:: conf.py\n   :pyobject: f", "the included file conf.py (f)"),
        ("a.rst", ".. ifconfig:: staff\n\n   hunter2", "text that depends on ifconfig staff"),
        ("a.md", "```{eval-rst}\n.. automodule:: tides\n```", "the output of automodule"),
        ("a.md", "```{include} .env\n```", "the included file .env"),
        ("a.md", "Is {{ a | upper }}.", "the substitution a upper"),
        ("a.md", "Is {{ loop }}.", "the substitution loop, nested too deeply"),
        ("a.md", "See [](nowhere.md).", "the title of a cross-reference"),
    ],
)
def test_what_only_a_build_could_tell_is_unread(read, tmp_path, name, source, what):
    (tmp_path / "outside.txt").write_text("hunter2")
    conf = "from tides import version\nmyst_enable_extensions = ['substitution']\n"
    conf += "myst_substitutions = {'loop': '{{ loop }}'}"
    others = {".env": "hunter2", "loop.inc": ".. include:: loop.inc"}
    page = read(others | {name: f"Words.\n\n{source}\n"}, conf).documents[f"{BASE}a.html"]
    assert [each.what for each in page.unread] == [what]
    assert [sign for sign in ("hunter2", "::", "{", "|", "freshdex") if sign in page.text] == []


def test_a_short_name_that_two_classes_have_is_linked_to_neither(read):
    classes = "".join(f".. class:: {name}\n\n   .. method:: read()\n\n" for name in "AB")
    page = read({"a.rst": f"{classes}:meth:`read` or :meth:`B.read`\n"}).documents[f"{BASE}a.html"]
    assert links_of(page) == {"B.read": "a.html#B.read"}


@pytest.mark.parametrize("code", ["    ```{include} b.md\n    ```", "~~~\n{doc}`index`\n~~~"])
def test_an_example_of_myst_stays_as_it_is_written(read, code):
    page = read({"a.md": f"Write:\n\n{code}\n"}).documents[f"{BASE}a.html"]
    assert "{" in page.text
    assert (page.unread, page.links) == ((), ())


def test_a_project_saved_on_windows_reads_the_same(tmp_path):
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in PROJECT.items()}
    plain, windows = write(tmp_path / "plain", PROJECT), write(tmp_path / "windows", saved)
    assert read_site(windows).documents == read_site(plain).documents


def test_an_included_file_stays_a_page_if_another_leads_to_it(read):
    home = "Home\n====\n\n.. include:: a.rst\n\n.. include:: b.rst\n\nSee :doc:`a`.\n"
    site = read({"index.rst": home, "a.rst": "One.\n", "b.rst": "Two.\n", "c.rst": "Three.\n"})
    assert list(site.left_out) == ["b.rst"]


def test_with_computed_exclusions_only_the_pages_that_others_lead_to_are_read(read):
    pages = {"index.rst": "Home.\n\n.. toctree::\n\n   a\n", "c.rst": ":orphan:\n\nThree.\n"}
    conf = "exclude_patterns = ['d.rst'] + private_pages()"
    site = read(pages | {"a.rst": "One.\n", "b.rst": "Two.\n", "d.rst": "Four.\n"}, conf)
    assert list(site.left_out) == ["b.rst", "d.rst"]


@pytest.mark.parametrize(
    "conf",
    [
        "exclude_patterns = ['x']\nexclude_patterns += ['a.rst']",
        "exclude_patterns = []\nif not tags.has('staff'):\n    exclude_patterns.append('a.*')",
        "name = 'a'\nexclude_patterns: list = ['%s.rst' % name]",
        "import os\nexclude_patterns = [] if os.getenv('STAFF') else ['[ab].rst']",
        "include_patterns = ['index.*']",
    ],
)
def test_the_plain_forms_of_python_are_understood(read, conf):
    site = read({"a.rst": ":orphan:\n\nOne.\n"}, conf)
    assert list(site.left_out) == ["a.rst"]


def test_the_config_is_never_run_and_cannot_grow_without_bound(read, tmp_path):
    conf = f"open({str(tmp_path / 'ran')!r}, 'w')\nversion = 'ab'\n" + "version += version\n" * 200
    page = read({"a.rst": "Is |version|.\n"}, conf).documents[f"{BASE}a.html"]
    assert len(page.text) < 1_000_000
    assert not (tmp_path / "ran").exists()


def test_a_config_that_does_not_parse_is_named_with_its_line(read):
    with pytest.raises(ConfigError, match=r"conf\.py does not parse: .*line 3"):
        read({}, "exclude_patterns = [")


def test_another_program_s_conf_py_is_no_site(tmp_path):
    with pytest.raises(LookupError):
        read_site(write(tmp_path / "app", {"conf.py": "workers = 4\n", "index.md": "# App\n"}))


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("*.rst", "a/b.rst", False),
        ("**.rst", "a/b.rst", True),
        ("**/b.rst", "b.rst", False),
        ("a", "a/b.rst", True),
        ("a", "ab/c.rst", False),
        ("a?b.rst", "a/b.rst", False),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_globs_are_matched_as_sphinx_matches_them(glob, path, expected):
    assert matches(glob, path, or_folder=True) is expected


@pytest.mark.slow
@pytest.mark.parametrize("builder", ["html", "dirhtml"])
def test_it_agrees_with_the_site_that_sphinx_builds(tmp_path, builder):
    extra = {
        ".readthedocs.yaml": f"sphinx: {{builder: {builder}}}",
        "docs/changes.rst": PROJECT["docs/changes.rst"] + "\n:download:`Table <guide/a.pdf>`\n",
    }
    project, built = write(tmp_path / "tides", PROJECT | extra), tmp_path / "built"
    shutil.copy(
        next((Path(__file__).parents[1] / "clean/documents").glob("guide*.pdf")),
        project / "docs/guide/a.pdf",
    )
    subprocess.run([program("sphinx-build"), "-qb", builder, project / "docs", built], check=True)
    site = read_site(project)
    found = compare(site, built, share=0)
    assert found.differences() == {}
    assert (found.pages, found.anchors, found.incomplete) == (7, 16, 0)
    unlisted = {name.removesuffix(".html").removesuffix("/index") for name in found.only_built}
    assert unlisted == {"genindex", "py-modindex", "search", "parts/private", "parts/warning"}
    for document in site.documents.values():
        for url, anchor in (urldefrag(link.url) for link in document.links):
            if url.startswith(BASE) and anchor:
                file = built / url.removeprefix(BASE)
                page = html.parse(file / "index.html" if file.is_dir() else file)
                assert anchor in page.xpath("//@id")
