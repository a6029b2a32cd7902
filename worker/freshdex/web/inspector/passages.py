"""Show a passage in the inspector: style its Markdown, and link to its chunk."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from markupsafe import Markup, escape

from freshdex.index.ranking import query_terms
from freshdex.web.rendering import link

CHUNKS_SHOWN = 40  # as many as the plot can tell apart

Formatter = Callable[[str], Markup]

_PARTS = re.compile(
    r"(?P<fence>^```(?s:.*?)(?:^```+$\n?|\Z))"
    r"|(?P<row>^\|.*)"
    r"|(?P<syntax>^#{1,6} )"
    r"|`(?P<code>[^`\n]+)`"
    r"|(?P<gap>(?<=\n)\n)",
    re.MULTILINE,
)
_TERM = re.compile(r"([\u2e80-\u9fff]{1,2}|[^\W\u2e80-\u9fff]+)")  # CJK has no spaces
_FORMS = {
    "fence": Markup('<span class="in-code">{}</span>'),
    "row": Markup('<span class="in-table">{}</span>'),
    "syntax": Markup('<span class="syntax">{}</span>'),
    "code": Markup('<code><span class="syntax">`</span>{}<span class="syntax">`</span></code>'),
    "gap": Markup('<span class="gap">{}</span>'),
}


def chunk_link(metadata: Mapping[str, Any]) -> str:
    index = metadata["chunk_index"]
    start = index - index % CHUNKS_SHOWN
    page = link("/page", url=metadata["url"], revision=metadata["revision"], start=start)
    return f"{page}#chunk-{index}"


def typeset(text: str, words: Formatter = escape) -> Markup:
    """Style Markdown as HTML. Every character stays, since it is what readers are given."""
    parts, at = [], 0
    for match in _PARTS.finditer(text):
        form = str(match.lastgroup)
        parts += [words(text[at : match.start()]), _FORMS[form].format(words(match[form]))]
        at = match.end()
    return Markup().join([*parts, words(text[at:])])


def marking(query: str) -> Formatter:
    """Return a function that marks the words which keyword search matches for this query."""
    wanted = set(query_terms(query).indices)

    @cache
    def word(text: str) -> Markup:
        found = wanted.intersection(query_terms(text).indices)
        return Markup("<mark>{}</mark>" if found else "{}").format(text)

    return lambda text: Markup().join(
        word(part) if odd % 2 else part for odd, part in enumerate(_TERM.split(text))
    )
