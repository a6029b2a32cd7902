"""MkDocs: its addresses, anchors, snippets and plugins."""

import os
import subprocess

import pytest

from freshdex.generators.site import ConfigError
from ops.bench_sites import compare, read_site
from tests.support.files import write
from tests.support.programs import program

BASE = "https://docs.example.com/tides/"
PLAIN = f"site_name: Tides\nsite_url: {BASE}\n"
PROJECT = {
    "mkdocs.yml": f"""INHERIT: base.yml
site_name: Tides
site_url: !ENV [TIDES_SITE_URL, "{BASE}"]
theme: {{name: material, language: en}}
exclude_docs: |
  # partials
  _*.md
  !_kept.md
draft_docs: drafts/
plugins: [blog]
nav:
  - index.md
  - Guide: [{{No heading: guide/bare.md}}]
""",
    "base.yml": """markdown_extensions:
  - abbr
  - admonition
  - attr_list
  - md_in_html
  - pymdownx.inlinehilite
  - pymdownx.emoji:
      emoji_index: !!python/name:material.extensions.emoji.twemoji
      emoji_generator: !!python/name:material.extensions.emoji.to_svg
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - pymdownx.snippets:
      base_path: [., docs]
      auto_append: [includes/links.md]
      dedent_subsections: true
""",
    "includes/links.md": "*[CD]: Chart datum\n[almanac]: https://almanac.example.com/\n",
    "code/gauge.py": """import sea

class Gauge:
    # --8<-- [start:read]
    def read(self):
        return sea.level()
    # --8<-- [end:read]
""",
    "docs/index.md": """# Tides

Read the [guide](guide/README.md), [set up](guide/Set%20Up.md#wiring), see [the table](table.csv),
the [almanac] and [the post](blog/posts/spring.md). Write `[a](guide/README.md)` or `#!py level()`.

## Über `__init__` & friends!

Above CD.

## Notes

Once.

## Notes

Again.

## Named { #by_hand .wide }

[Go](guide/bare.md){ .md-button }

## :material-waves: Waves

##Tight

<div class="grid" markdown>
## In a grid
Cards.
</div>

## 潮汐

The tag {% include this %} is only text.
""",
    "docs/guide/README.md": """---
# a comment comes first
title: The guide
draft: true
---
# Guide

=== "Python"

    ```python
    --8<-- "code/gauge.py:read"
    ```

```text
--8<-- "code/gauge.py:1:1"
;--8<-- "escaped.md"
```

--8<--
guide/_warning.md
; skipped.md
--8<--
""",
    "docs/guide/_warning.md": "!!! warning\n\n    ## Currents\n\n    Mind the northern current.\n",
    "docs/guide/_kept.md": "# Kept\n\nIt is published after all.\n",
    "docs/guide/Set Up.md": "Setting up\n==========\n\nWiring\n------\n\n[Home](../index.md)\n",
    "docs/guide/bare.md": "Words with no heading above them.\n",
    "docs/README.md": "# Shadowed\n\nThe index takes its place.\n",
    "docs/drafts/next.md": "# Next\n\nUnannounced plans.\n",
    "docs/templates/page.md": "# Template\n",
    "docs/table.csv": "port,height\nDover,6.7\n",
    "docs/blog/index.md": "# Blog\n\nNews.\n",
    "docs/blog/posts/spring.md": "---\ndate: 2024-03-09\n---\n# Spring tides, at last!\n\nHigh.\n",
    "docs/blog/posts/neap.md": "---\ndate: {created: 2024-04-01}\nslug: low\n---\n# Neap\n\nLow.\n",
    "docs/blog/posts/wip.md": "---\ndate: 2024-05-01\ndraft: true\n---\n# Unfinished\n",
    "CONTRIBUTING.md": "# For contributors\n",
}


def site_of(tmp_path, config, files, **keys):
    return read_site(write(tmp_path / "project", {"mkdocs.yml": PLAIN + config, **files}), **keys)


def home(tmp_path, config, text, **files):
    return site_of(tmp_path, config, {"docs/index.md": text, **files}).documents[BASE]


def test_a_project_is_read_as_it_is_published(tmp_path):
    site = read_site(write(tmp_path / "project", PROJECT))
    assert {url.removeprefix(BASE) for url in site.documents} == {
        *("", "guide/", "guide/_kept/", "guide/Set%20Up/", "guide/bare/", "table.csv", "blog/"),
        *("blog/2024/03/09/spring-tides-at-last/", "blog/2024/04/01/low/"),
    }
    assert {path.removeprefix("docs/") for path in site.left_out} == {
        *("README.md", "drafts/next.md", "templates/page.md", "guide/_warning.md"),
        "blog/posts/wip.md",
    }
    guide, top = site.documents[f"{BASE}guide/"], site.documents[BASE]
    assert "```python\ndef read(self):\n    return sea.level()\n```" in guide.text
    assert '```\nimport sea\n--8<-- "escaped.md"\n```' in guide.text
    assert list(dict.fromkeys(block.anchor for block in top.blocks)) == [
        *("tides", "uber-__init__-friends", "notes", "notes_1", "by_hand", "waves", "tight"),
        *("in-a-grid", "_1"),
    ]
    assert f"{BASE}guide/Set%20Up/#wiring" in [link.url for link in top.links]
    assert "`[a](guide/README.md)`" in top.text
    assert site.attributes[f"{BASE}guide/bare/"].title == "No heading"
    assert site.attributes[BASE].language == "en"


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "use_directory_urls: false\n"])
def test_it_agrees_with_the_site_that_mkdocs_builds(tmp_path, more):
    project = write(tmp_path / "project", PROJECT | {"mkdocs.yml": PROJECT["mkdocs.yml"] + more})
    built, alone = tmp_path / "built", os.environ | {"PYTHONPATH": ""}
    subprocess.run(
        [program("mkdocs"), "build", "-q", "-d", built], cwd=project, env=alone, check=True
    )
    found = compare(read_site(project), built, share=0)
    # The blog's front page lists its posts, and a post has its date beside it.
    for listed in (found.lacking_text, found.missed_anchors):
        assert all("/blog/" in url for url in listed), listed
    assert found.differences().keys() <= {"lacking_text", "missed_anchors"}
    assert (found.pages, found.incomplete) == (9, 0)
    assert [page for page in found.only_built if "archive" not in page] == ["404.html"]


@pytest.mark.parametrize(
    ("slugify", "anchor"),
    [
        ("!!python/name:markdown.extensions.toc.slugify_unicode ''", "über-flut"),
        ("!!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}", "über---flut"),
        ("!!python/object/apply:pymdownx.slugs.slugify {}", "Über---Flut"),
    ],
)
def test_the_config_chooses_how_anchors_are_made(tmp_path, slugify, anchor):
    config = f"markdown_extensions:\n  toc:\n    slugify: {slugify}\n"
    assert home(tmp_path, config, "# Über - Flut\n").blocks[0].anchor == anchor


def test_an_api_reference_is_unread_and_its_links_keep_their_words(tmp_path):
    text = "# API\n\nSee [Gauge][tides.Gauge] and [that][wiring].\n\n"
    text += "::: tides.Gauge\n    options:\n      members: true\n"
    page = home(tmp_path, "plugins: [mkdocstrings]", text, **{"docs/a.md": "## Wiring\n"})
    assert page.text == "# API\n\nSee Gauge and that.\n\n[unread: the reference of tides.Gauge]"
    assert [link.url for link in page.links] == [f"{BASE}a/#wiring"]


def test_a_page_that_is_only_a_reference_is_incomplete_and_not_refused(tmp_path):
    page = home(tmp_path, "plugins: [mkdocstrings]", "---\ntitle: Gauge\n---\n::: tides.Gauge\n")
    assert page.text == "# Gauge\n\n[unread: the reference of tides.Gauge]"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("{{ port.name }} of {{ config.site_name }}{# aside #}", "Dover of Tides"),
        (
            "{% if internal %}Secret{% elif port.name == 'Dover' %}Here{% else %}No{% endif %}",
            "Here",
        ),
        ("{% raw %}{{ port }}{% endraw %}", "{{ port }}"),
        ("{% set sea = 'North' %}{% include 'part.txt' %}", "North Sea"),
        ("A {{ table('x') }}", "A [unread: the macro table]"),
        ("A {% if secret() %}B{% else %}C{% endif %} D", "A [unread: a macro's if] D"),
        (
            "A {% for p in ports %}{% if p %}{{ p }}{% endif %}{% endfor %}",
            "A [unread: a macro's for]",
        ),
    ],
)
def test_macros_give_their_value_or_a_mark(tmp_path, written, shown):
    config = "plugins: [macros]\nextra: {port: {name: Dover}, internal: false}\n"
    assert home(tmp_path, config, written, **{"docs/part.txt": "{{ sea }} Sea"}).text == shown


def test_the_plugin_exclude_leaves_pages_out(tmp_path):
    config = "plugins: [{exclude: {glob: 'a*', regex: ['b+[.]']}}]"
    site = site_of(tmp_path, config, {f"docs/{name}.md": "Text" for name in ("ab", "bb", "cb")})
    assert set(site.documents) == {f"{BASE}cb/"}


def test_a_snippet_stays_under_its_base_path(tmp_path):
    config = "markdown_extensions: {pymdownx.snippets: {base_path: docs}}"
    page = home(tmp_path, config, '# A\n--8<-- "../notes.txt"', **{"notes.txt": "Private"})
    assert page.text == "# A\n\n[unread: the included file ../notes.txt]"


def test_include_markdown_may_have_tags_of_its_own(tmp_path):
    config = "plugins: [{include-markdown: {opening_tag: '[%', closing_tag: '%]'}}]"
    text = '[% include "a.txt" %] and {% include "a.txt" %}'
    page = home(tmp_path, config, text, **{"docs/a.txt": "This"})
    assert page.text == 'This and {% include "a.txt" %}'


def test_the_other_kinds_of_include(tmp_path):
    config = "plugins: [include-markdown]\nmarkdown_extensions: [markdown_include.include]\n"
    text = '{%\n  include-markdown "../README.md"\n'
    text += '  start="<!--a-->" end="<!--b-->"\n  heading-offset=1\n%}\n\n{!code.py!lines=2}\n'
    files = {"README.md": "No<!--a-->\n# Yes\n[a](docs/a.md)\n<!--b-->No", "docs/a.md": "A"}
    page = home(tmp_path, config, text, **files, **{"code.py": "one\ntwo\nthree\n"})
    assert (page.text, page.links[0].url) == ("## Yes\n\na\n\ntwo", f"{BASE}a/")


@pytest.mark.parametrize(
    ("structure", "name"), [("suffix", "{page}.{language}.md"), ("folder", "{language}/{page}.md")]
)
def test_translations_have_their_own_addresses_and_links(tmp_path, structure, name):
    config = f"""plugins:
  - i18n:
      docs_structure: {structure}
      languages: [{{locale: en, default: true}}, {{locale: no}}, {{locale: fr, build: false}}]
"""
    files = {
        "docs/" + name.format(page=page, language=language): "[A](a.md)"
        for page in ("index", "a")
        for language in ("en", "no", "fr")
    }
    site = site_of(tmp_path, config, files)
    languages = {url.removeprefix(BASE): each.language for url, each in site.attributes.items()}
    assert languages == {"": "en", "a/": "en", "no/": "no", "no/a/": "no"}
    assert site.documents[f"{BASE}no/"].links[0].url == f"{BASE}no/a/"


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("site_name: [", "mkdocs.yml does not parse: .* line 2"),
        ("", "has no `site_name`"),
        ("INHERIT: gone.yml", "gone.yml cannot be read"),
        ("INHERIT: mkdocs.yml", "inherits from itself"),
        ("site_name: &a [*a]", "one within itself"),
        ("site_name: " + "[" * 900 + "]" * 900, "nested too deeply"),
    ],
)
def test_a_broken_config_says_what_is_wrong(tmp_path, config, said):
    with pytest.raises(ConfigError, match=said):
        read_site(write(tmp_path / "project", {"mkdocs.yml": config, "docs/a.md": "A"}))
