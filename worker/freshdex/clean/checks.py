"""Is this the page, or something served in its place?

Each check wants a page with little to say *and* evidence of what stands in for it, so an article
that quotes a challenge, or has a login box beside it, is kept.
"""

import re
from dataclasses import dataclass

from freshdex.clean import phrases
from freshdex.clean.tree import Node, Page, names
from freshdex.document import BlockKind, Document
from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings

# Sizes are UTF-8 bytes, which weigh a Chinese sentence about as much as an English one.
_TINY, _SHORT, _LONGEST_BLOCK_PAGE = 300, 600, 1_500
_PUNCTUATION = re.compile(r"\s[-–—/]\s|[|:,.!?…·•()，。！：｜]")
_MOUNTS = names("root app __next __nuxt ___gatsby app-root react-root svelte q-app swagger-ui")


@dataclass(frozen=True, slots=True)
class _Sight:
    """What a visitor sees of a page that is short enough to be in doubt."""

    page: Page
    titles: list[str]
    paragraphs: list[str]
    text: str
    size: int

    def titled(self, pattern: re.Pattern[str]) -> str | None:
        """A title that is the phrase, with no more than a site's name or an "Oops" beside it."""
        for title in self.titles:
            parts = [part.strip() for part in _PUNCTUATION.split(title)]
            others = [part for part in parts if not pattern.fullmatch(part)]
            if len(others) < len(parts) and all(len(part.split()) <= 4 for part in others):
                return f"it is titled {title[:100]!r}"
        return None

    def says(self, pattern: re.Pattern[str]) -> list[str]:
        return [f"it says {phrase!r}" for phrase in dict.fromkeys(pattern.findall(self.text))]

    def has_markup(self, pattern: re.Pattern[str]) -> str | None:
        for node in self.page.nodes:
            values = " ".join(node.attr(name)[:300] for name in ("id", "class", "src", "action"))
            if match := pattern.search(values.lower()):
                return f"its markup holds {match[0]!r}"
        return None


def check_page(page: Page, document: Document) -> None:
    """Raise PageError for a stand-in, or else for a page that asks not to be indexed.

    The order matters: block pages often carry `noindex`, which would retire the real page.
    """
    if sight := _sight(page, document):
        for reason, check in (
            (Reason.BOT_CHALLENGE, _challenge),
            (Reason.LOGIN_WALL, _login_wall),
            (Reason.SOFT_404, _soft_404),
            (Reason.JS_SHELL, _shell),
        ):
            if evidence := [sign for sign in check(sight) if sign]:
                found = ", and ".join(evidence[:3])
                raise PageError(reason, f"the page has {sight.size} bytes of prose, {found}")
    for tag in page.named("meta"):
        name, content = tag.attr("name").strip().lower(), tag.attr("content").lower()
        # In "max-image-preview: none" the word is a value, not a directive.
        directives = re.split(r"[\s,;]+", re.sub(r":\s+", ":", content))
        refuses = "noindex" in directives or "none" in directives
        if name in ("robots", "freshdex") and refuses and document.blocks and not _is_inert(tag):
            raise PageError(Reason.NOINDEX, f"its {name} meta tag says {content[:100]!r}")


def check_contract(document: Document, settings: CleanSettings) -> None:
    if len(document.text) < settings.min_length:
        raise PageError(
            Reason.CONTRACT_UNMET,
            f"the text has {len(document.text):,} characters, "
            f"and `clean.min_length` is {settings.min_length:,}",
        )
    text = _comparable(document.text) if settings.require_text else ""
    for phrase in settings.require_text:
        if _comparable(phrase) not in text:
            raise PageError(
                Reason.CONTRACT_UNMET, f"the text lacks `clean.require_text` {phrase!r}"
            )


def _comparable(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").replace("`", "").split())


def _is_inert(tag: Node) -> bool:
    return any(outer.name in ("noscript", "template") for outer in tag.lineage())


def _sight(page: Page, document: Document) -> _Sight | None:
    headings: list[str] = []
    paragraphs: list[str] = []
    size = 0
    for block in document.blocks:
        if block.kind in (BlockKind.CODE, BlockKind.TABLE) or block.end > 4 * _LONGEST_BLOCK_PAGE:
            return None
        text = _comparable(document.text[block.start : block.end].lstrip("#> "))
        (headings if block.kind is BlockKind.HEADING else paragraphs).append(text)
        # Suggested links do not make an error page any less of one.
        if block.kind is not BlockKind.HEADING and (block.level == 0 or len(text) > 80):
            size += len(text.encode())
    if size > _LONGEST_BLOCK_PAGE:
        return None
    titles = [_comparable(node.plain()[:300]) for node in page.named("title")[:1]] + headings[:2]
    if not headings:
        titles += paragraphs[:1]
    notices = [_comparable(node.plain()[:_SHORT]) for node in page.named("noscript")[:10]]
    return _Sight(page, titles, paragraphs, "\n".join(headings + paragraphs + notices), size)


def _challenge(sight: _Sight) -> list[str | None]:
    title, said = sight.titled(phrases.CHALLENGE), sight.says(phrases.CHALLENGE)
    markup = sight.has_markup(phrases.CHALLENGE_MARKUP)
    if markup and (title or said or sight.size < 50):
        return [markup, title, *said]
    # A challenge is served by a gatekeeper, which does not know the site's menus.
    bare = sum(not link.attr("href").startswith("http") for link in sight.page.named("a")) < 3
    widget = sight.has_markup(phrases.CAPTCHA_WIDGET)
    if title and (sight.size < _TINY / 2 or (bare and sight.size < _SHORT)):
        return [title, *said]
    if title and len(said) > 1 and (bare or sight.size < _TINY or (widget and sight.size < _SHORT)):
        return [title, widget, *said]
    if len(said) + bool(widget) + bare > 2 and sight.size < (_SHORT if bare else _TINY):
        return [widget, *said]
    if bare and sight.size < _TINY / 2 and (demands := sight.says(phrases.PROVE_HUMAN)):
        return [*demands]
    return []


def _login_wall(sight: _Sight) -> list[str | None]:
    title, demands = sight.titled(phrases.LOGIN_TITLE), sight.says(phrases.LOGIN_DEMAND)
    fields = [node for node in sight.page.named("input") if node.attr("type").lower() == "password"]
    field = "it asks for a password" if fields else None
    signs = [sign for sign in (title, field, *demands[:1]) if sign]
    if len(signs) == 3 or (len(signs) == 2 and sight.size < _SHORT):
        return [*signs]
    if (title and sight.size < _TINY / 3) or (demands and sight.size < _TINY * 2 / 3):
        return [*signs]
    return [field] if sight.size < 50 and any(map(_is_central, fields[:3])) else []


def _is_central(field: Node) -> bool:
    """Not a login box in the margin of some other page."""
    *between, root = field.lineage()
    if any(outer.name == "main" for outer in between):
        return True
    in_margin = any(
        outer.dropped and outer.name not in ("input", "label", "form") for outer in between
    )
    return not in_margin and root.find("main") is None


def _soft_404(sight: _Sight) -> list[str | None]:
    title, explained = sight.titled(phrases.NOT_FOUND), sight.says(phrases.NOT_FOUND_EXPLAINED)
    if title and (sight.size < _TINY or explained):
        return [title, *explained]
    said = [sign for sign in sight.says(phrases.NOT_FOUND) if " " in sign.split(maxsplit=2)[2]]
    return [*said, *explained] if said and explained and sight.size < _TINY else []


def _shell(sight: _Sight) -> list[str | None]:
    page = sight.page
    if not any(not node.attr("type").startswith("application/ld") for node in page.named("script")):
        return []
    waiting = [text for text in sight.paragraphs if phrases.LOADING.fullmatch(text)]
    notices = [text for text in sight.paragraphs if phrases.NEEDS_SCRIPTS.search(text)]
    rest = sum(len(text.encode()) for text in sight.paragraphs if text not in waiting + notices)
    mounts = [node for node in page.nodes if _MOUNTS & {node.attr("id"), node.name}]
    signs = [f"it says {text[:60]!r}" for text in waiting] + sight.says(phrases.NEEDS_SCRIPTS)[:1]
    signs += [f"its {n.attr('id') or n.name!r} element is empty" for n in mounts if n.chars < 30]
    if not rest and (signs or not sight.text):
        return [*signs] or ["it has scripts but no text"]
    unfilled = waiting or any(node.chars < 30 for node in mounts)
    return [*signs] if unfilled and rest < 40 * len(signs[:3]) and sight.size < _TINY else []
