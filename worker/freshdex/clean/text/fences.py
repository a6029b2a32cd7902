"""Read what a code fence states: a title, or the options of a Quarto or R Markdown chunk."""

import re
from html import escape

from markdown_it.token import Token

from freshdex.document import LeftOut

_TITLE = re.compile(r"""[\s{,](?:(?:title|filename)=["']([^"']+)["']|(?<=\s)\[([^\]]+)\])""")
_CHUNK = re.compile(r"\{[.=]?([\w+#-]+)(.*)\}\s*(.*)")
_OPTION_LINES = re.compile(r"(?:(?:#|//|%%|--)\|.*\n)*")
_HIDDEN = re.compile(r"\b(?:echo|include) *[=:] *(?:FALSE|F|false)\b")
_CAPTION = re.compile(r"""\b(?:fig|tbl|tab)[.-]cap *= *(?:"([^"]*)"|'([^']*)')""")
_CAPTION_LINES = re.compile(r"^ ?(?:fig|tbl)[.-]cap: *[|>]?-?(.*(?:\n  .*)*)", re.M)
_NAMES_ITS_LANGUAGE = ("code", "code-block", "code-cell", "sourcecode")  # in MyST


def read_fence(token: Token, left_out: list[LeftOut]) -> None:
    """Rewrite a fence that has more than a language as the HTML of what its tool shows."""
    language, code, titles = token.info.strip().partition(" ")[0], token.content, []
    if chunk := _CHUNK.fullmatch(token.info.strip()):
        if language == "{=html}":
            token.type = "html_block"
            return
        language, stated, argument = chunk.groups()
        if language in _NAMES_ITS_LANGUAGE:
            language, argument = argument, ""
        lines = _OPTION_LINES.match(code)
        options = re.sub(r"(?m)^\S+?\|", "", lines[0]) if lines else ""
        code = code[lines.end() :] if lines else code
        left_out.append(LeftOut("options of a code chunk", options))
        titles = [argument, *map("".join, _CAPTION.findall(stated))]
        titles += [caption.strip("\"' \n") for caption in _CAPTION_LINES.findall(options)]
        if _HIDDEN.search(f"{stated}\n{options}"):
            left_out.append(LeftOut("hidden code", code))
            code = ""
    if title := _TITLE.search(token.info):
        titles.append(f"{title[1] or title[2]}:")
    if chunk or title:
        token.type = "component"
        token.content = "".join(f"<p>{escape(title)}</p>" for title in titles)
        token.content += f'<pre class="language-{escape(language)}">{escape(code)}</pre>'
