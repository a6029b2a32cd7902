"""mdBook's chapters, includes and anchors."""

import subprocess

import pytest

from freshdex.generators.site import ConfigError
from ops.bench_sites import compare, read_site
from tests.support.files import write
from tests.support.programs import program

BASE = "https://book.example.com/"
BOOK = {
    "book.toml": '[book]\nlanguage = "en"\n[output.html]\ncname = "book.example.com"\n',
    "src/SUMMARY.md": """# Summary

[Welcome](README.md)

- [Gauges](gauges/README.md)
    - [Setting up](<gauges/Set Up.md>)
    - [Unwritten]()
- [Bare](./bare.md)
<!-- - [Secret](secret.md) -->
""",
    "src/README.md": """# Welcome

See [the gauges](gauges/index.md#reading-a-gauge) and [setting up](gauges/Set%20Up.md).

## Über `tide::Gauge<T>` & friends!

Twice.

## Notes

Once.

## Notes

Again.

## Ebb -- flow

Dashes.

## Named {#by_hand}

Write \\{{#include file.rs}} to include, and {{#unknown thing}} stays.
""",
    "src/gauges/README.md": """# Gauges

## Reading a gauge

```rust,ignore
{{#include ../../code/gauge.rs:read}}
```

```toml
{{#include ../../code/limits.toml:2:3}}
```

{{#include ../parts/warning.md}}
""",
    "src/gauges/Set Up.md": "# Setting up\n\n```text\n{{#include ../../code/limits.toml:4}}\n```\n",
    "src/bare.md": "A chapter with no heading of its own.\n",
    "src/parts/warning.md": "## Beware\n\nMind the {{#include name.txt}} current.\n",
    "src/parts/name.txt": "northern\n",
    "src/secret.md": "# Secret\n\nUnlisted plans.\n",
    "code/gauge.rs": """fn outside() {}
// ANCHOR: read
fn read_level() {
    // ANCHOR: inner
    sound_depth();
    // ANCHOR_END: inner
}
// ANCHOR_END: read
""",
    "code/limits.toml": "first = 1\nsecond = 2\nthird = 3\nfourth = 4\nfifth = 5\n",
    "README.md": "# For contributors\n",
}


def test_the_listed_chapters_are_read_with_their_includes(tmp_path):
    site = read_site(write(tmp_path / "book", BOOK))
    names = ["index.html", "gauges/index.html", "gauges/Set%20Up.html", "bare.html"]
    assert set(site.documents) == {BASE + name for name in names} | {f"{BASE}parts/name.txt"}
    assert site.left_out["src/secret.md"].detail == "SUMMARY.md does not list it"
    text = site.documents[f"{BASE}gauges/index.html"].text
    assert "```rust\nfn read_level() {\n    sound_depth();\n}\n```" in text
    assert "```toml\nsecond = 2\nthird = 3\n```" in text
    assert "Mind the northern current." in text
    assert site.attributes[f"{BASE}bare.html"].title == "Bare"


def test_the_hidden_lines_of_an_example_are_left_out(tmp_path):
    chapter = {"src/bare.md": "```rust\n# fn main() {\n#[inline]\n## kept\n# }\n```\n"}
    site = read_site(write(tmp_path / "book", BOOK | chapter))
    assert site.documents[f"{BASE}bare.html"].text == "```rust\n#[inline]\n# kept\n```"


def test_a_helper_of_another_preprocessor_is_unread(tmp_path):
    book = BOOK | {"book.toml": BOOK["book.toml"] + "[preprocessor.quiz]\n"}
    home = read_site(write(tmp_path / "book", book)).documents[f"{BASE}index.html"]
    assert [each.what for each in home.unread] == ["the helper unknown"]


@pytest.mark.parametrize("summary", ["", "# Summary\n"])
def test_a_summary_with_no_chapter_is_a_fault_and_no_empty_book(tmp_path, summary):
    with pytest.raises(ConfigError, match="lists no chapter"):
        read_site(write(tmp_path / "book", BOOK | {"src/SUMMARY.md": summary}))


@pytest.mark.slow
def test_it_agrees_with_the_book_that_mdbook_builds(tmp_path):
    book, built = write(tmp_path / "book", BOOK), tmp_path / "built"
    subprocess.run([program("mdbook"), "build", book, "-d", built], check=True)
    found = compare(read_site(book), built, share=0)
    assert found.differences() == {}
    assert (found.pages, found.anchors, found.incomplete) == (5, 10, 0)
    assert found.only_built == ["404.html", "print.html", "toc.html"]
