"""mdBook: the chapters that `SUMMARY.md` lists, with `{{#include}}` and its kin."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import unquote

from freshdex.attributes import Attributes
from freshdex.clean.text.anchors import UniqueAnchors
from freshdex.clean.unread import unread
from freshdex.generators.data import Fields, dig, flag, mapping, string
from freshdex.generators.expansion import Expansion
from freshdex.generators.markdown import Heading
from freshdex.generators.project import Project, folder_of, join
from freshdex.generators.site import ConfigError, Generator, Page, Site
from freshdex.generators.snippets import lines_in, region
from freshdex.generators.typography import with_dashes

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_CHAPTER = re.compile(r"\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)\]\(<?([^()<>\n]++)>?\)")
_HELPER = re.compile(r"(\\?)\{\{\s*+#(\w++)\s*+([^{}]*+)\}\}")
_INCLUDES = ("include", "rustdoc_include", "playground", "playpen")
_LINES = re.compile(r"(\d{0,9})(:(\d{0,9}))?")
_FENCED_RUST = re.compile(r"^([ \t>]*+(`{3,}+) *+rust)\b.*\n((?:(?![ \t>]*+\2).*\n)*)", re.M)
_HIDDEN_RUST = re.compile(r"^[ \t>]*+#(?: .*)?\n|^([ \t>]*+)#(?=#)", re.M)


def _read(project: Project) -> Site:
    config = mapping(project.data(project.config))
    source = project.folder(string(dig(config, "book", "src"), "src"))
    summary = _COMMENT.sub("", project.config_text(f"{source}SUMMARY.md"))
    titles = {
        join(source, unquote(path.strip())): title for title, path in _CHAPTER.findall(summary)
    }
    if not titles:
        raise ConfigError(f"{project.shown(source)}/SUMMARY.md lists no chapter.")
    project.preload(titles)
    language = string(dig(config, "book", "language")) or None
    pages = []
    for path in project.files(source):
        name = path.removeprefix(source)
        if path in titles:
            has_heading = re.search("^#|^==", project.document(path, strict=False).body, re.M)
            attributes = Attributes(None if has_heading else titles[path], language)
            pages.append(Page(path, _address(name), attributes))
        elif not name.endswith(".md"):
            pages.append(Page(path, name, media_type=None))
        elif name != "SUMMARY.md":
            pages.append(Page(path, _address(name), unpublished="SUMMARY.md does not list it"))
    html = mapping(dig(config, "output", "html"))
    base_url = string(html.get("site-url"))
    if (host := string(html.get("cname"))) and "://" not in base_url:
        base_url = f"https://{host}/{base_url.lstrip('/')}"
    return Site(base_url, pages, partial(_expand, config), partial(_anchors, html), _linked_page)


def _address(name: str) -> str:
    stem = name.rpartition(".")[0] or name
    is_readme = stem.removeprefix(folder_of(stem)).lower() == "readme"
    return f"{folder_of(stem)}index.html" if is_readme else f"{stem}.html"


def _linked_page(expansion: Expansion, target: str, written_in: str) -> Page | None:
    path = expansion.project.beside(written_in, target)
    return expansion.page_of(path) or expansion.page_of(re.sub(r"index\.md$", "README.md", path))


def _expand(config: Fields, expansion: Expansion) -> str:
    path = expansion.page.path
    text = _with_helpers(config, expansion, path, expansion.project.document(path).body)
    # An example's lines that begin with "# " are for the compiler, and the book hides them.
    return _FENCED_RUST.sub(lambda code: f"{code[1]}\n" + _HIDDEN_RUST.sub(r"\1", code[3]), text)


def _with_helpers(config: Fields, expansion: Expansion, written_in: str, text: str) -> str:
    has_preprocessors = bool(mapping(config.get("preprocessor")).keys() - {"links", "index"})

    def replace(helper: re.Match[str]) -> str:
        is_escaped, kind, arguments = helper.groups()
        if is_escaped or kind == "title":
            return helper[0][1:] if is_escaped else ""
        if kind not in _INCLUDES or not arguments:
            return unread(f"the helper {kind}") if has_preprocessors else helper[0]
        name, _, part = arguments.split()[0].partition(":")
        path = expansion.project.beside(written_in, name)

        def expand(whole: str) -> str | None:
            wanted = _part_of(whole, part)
            return wanted and _with_helpers(config, expansion, path, wanted)

        included = expansion.include(path, expand, part=part)
        return f"```rust\n{included}\n```\n" if kind.startswith("play") else included

    return _HELPER.sub(replace, text)


def _part_of(text: str, part: str) -> str | None:
    """Return the lines that `2`, `2:`, `:10`, `2:10` or an anchor's name stands for."""
    if lines := _LINES.fullmatch(part):
        first, last = lines[1], lines[3] if lines[2] else lines[1]
        return lines_in(text, [(int(first or 1), int(last) if last else None)])
    start, end = (rf"{word}:\s*{re.escape(part)}(?![\w-])" for word in ("ANCHOR", "ANCHOR_END"))
    return region(text, start, end, markers=r"ANCHOR(?:_END)?:\s*[\w-]")


def _anchors(html: Fields, found: Sequence[Heading]) -> Iterator[str]:
    unique, is_smart = UniqueAnchors(), flag(html.get("smart-punctuation"), default=True)
    for heading in found:
        text = (with_dashes(heading) if is_smart else heading.text).strip().lower()
        kept = (c if c.isalnum() or c in "-_" else "-" if c.isspace() else "" for c in text)
        yield heading.id or unique("".join(kept))


MDBOOK = Generator("mdbook", "mdBook", ("book.toml",), _read)
