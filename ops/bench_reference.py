"""Measure what cleaning keeps of a generated API reference.

    python ops/bench_reference.py GENERATOR FOLDER

Each documented member must keep its name, its whole signature, its text and its anchor. They are
read straight from the markup, with none of the cleaner's own code. The exit status is 1 if any is
lost.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import typer
from bs4 import BeautifulSoup, Tag

from ops.bench_clean import cleaned, letters, pages_in, read

SEED = 0


@dataclass(frozen=True, slots=True)
class Member:
    anchors: set[str]  # any of which leads to it
    name: str
    signature: str
    texts: list[str]


def text_of(tag: Tag | None) -> str:
    return tag.get_text() if tag else ""


def ids(*tags: Tag | None) -> set[str]:
    return {str(tag.get("id") or tag.get("name")) for tag in tags if tag} - {"None"}


def paragraphs(body: Tag | None) -> list[str]:
    """The runs of text in it, between its blocks."""
    if body is None:
        return []
    for block in body.select("p, div, li, dt, dd, td, th, pre, br, img, h1, h2, h3, h4, h5, h6"):
        block.insert_before("\0")
        block.insert_after("\0")
    return body.get_text().split("\0")


def without(page: BeautifulSoup, selectors: str) -> BeautifulSoup:
    for tag in page.select(selectors):
        tag.extract()
    return page


def doxygen(page: BeautifulSoup) -> Iterator[Member]:
    for item in without(page, ".ttc, .permalink, .dynheader, .lineno").select("div.memitem"):
        title = item.find_previous_sibling("h2", class_="memtitle")
        signature = "".join(map(text_of, item.select(".memtemplate, table.memname")))
        anchors = ids(item.find_previous_sibling("a"))
        yield Member(anchors, text_of(title), signature, paragraphs(item.select_one(".memdoc")))


def javadoc(page: BeautifulSoup) -> Iterator[Member]:
    for title in page.select(".details li > h4, section.detail > h3"):
        if (body := title.parent) and (signature := body.select_one("pre, .member-signature")):
            before = body.parent.find_previous_sibling("a") if body.parent else None
            said = signature.get_text()
            yield Member(ids(title, body, before), title.get_text(), said, paragraphs(body))


def rustdoc(page: BeautifulSoup) -> Iterator[Member]:
    unwanted = "#blanket-implementations-list, .notable-traits, .tooltip, .doc-anchor, .test-arrow"
    without(page, unwanted + ", a:-soup-contains-own('Read more')")
    for header in page.select("section[id] > .code-header, div[id] > .code-header"):
        section = header.parent
        holder = header.find_parent("summary") or section or header
        after = holder.find_next_sibling(class_=("docblock", "impl", "variant", "method"))
        is_own = after and after.get("class") == ["docblock"]
        said = header.get_text()
        yield Member(ids(section), said[:40], said, paragraphs(after if is_own else None))


def asciidoc(page: BeautifulSoup) -> Iterator[Member]:
    for name in page.select("#header .sectionbody"):
        yield Member(set(), "", name.get_text(), [])
    for term in page.select("#content dt"):
        section = term.find_previous(["h2", "h3", "h4"])
        anchors = ids(term, *term.select("a[id]"), section)
        anchors |= {a for outer in term.find_parents("dd") for a in ids(outer.find_previous("a"))}
        texts = paragraphs(term.find_next_sibling("dd"))
        yield Member(anchors, term.get_text(), term.get_text(), texts)


def sphinx(page: BeautifulSoup) -> Iterator[Member]:
    for term in without(page, ".headerlink, .viewcode-link").select("dt.sig[id]"):
        texts = paragraphs(term.find_next_sibling("dd"))
        yield Member(ids(term), text_of(term.select_one(".sig-name")), term.get_text(), texts)


GENERATORS: dict[str, Callable[[BeautifulSoup], Iterator[Member]]] = {
    each.__name__: each for each in (doxygen, javadoc, rustdoc, asciidoc, sphinx)
}


def signs(text: str) -> str:
    """All but white space and Markdown's own signs. In a signature, each of these counts."""
    return re.sub(r"[\s\u200b`\\]", "", text)


def losses(body: bytes, members: list[Member]) -> Iterator[tuple[str, str]]:
    document = cleaned(body)
    whole = letters(re.sub(r"(?m)^ *(?:> )?\d+\. |^`{3,}\w+$", "", document.text))
    blocks: defaultdict[str | None, list[str]] = defaultdict(list)
    for block in document.blocks:
        for anchor in {block.anchor, None}:
            blocks[anchor].append(signs(document.text[block.start : block.end]))
    for member in members:
        signature = signs(member.signature)
        own = [text for anchor in member.anchors for text in blocks[anchor]]
        if letters(member.name) not in whole:
            yield "name", member.name
        if not any(signature in text for text in blocks[None]):
            yield "signature", member.signature
        elif member.anchors and not any(signature in text for text in own):
            yield "anchor", member.signature
        if lost := [text for text in member.texts if letters(text) not in whole]:
            yield "text", lost[0]


def main(generator: str, folder: Path, pages: int = 25, verbose: bool = False) -> None:
    if generator not in GENERATORS:
        raise typer.BadParameter(f"choose one of {', '.join(GENERATORS)}")
    paths = pages_in(folder)
    random.Random(SEED).shuffle(paths)
    lost: Counter[str] = Counter()
    done = count = 0
    for path in paths:
        if done == pages:
            break
        if members := list(GENERATORS[generator](BeautifulSoup(read(path), "lxml"))):
            done, count = done + 1, count + len(members)
            for part, text in losses(read(path), members):
                lost[part] += 1
                if verbose:
                    print(f"{path.name} lost its {part}: {' '.join(text.split())[:120]!r}")
    kept = ", ".join(
        f"{part} {count - lost[part]}" for part in ("name", "signature", "text", "anchor")
    )
    print(f"{generator}: {count} members on {done} pages. Kept: {kept}")
    raise typer.Exit(bool(lost) or not count)


if __name__ == "__main__":
    typer.run(main)
