"""The dashes that Goldmark and kramdown make of hyphens, before they make a heading's anchor."""

import re

from freshdex.generators.markdown import Heading

_CODE_SPAN = re.compile("`([^`]++)`")
_LONGEST = 1_000


def with_dashes(heading: Heading) -> str:
    """Return a heading's words with a dash for each `--` and `---` outside code."""
    text = heading.text
    for span in _CODE_SPAN.findall(heading.source[:_LONGEST]):
        code = span.strip()
        text = text.replace(code, code.replace("--", "\0\0"))
    return re.sub("---?", "–", text).replace("\0", "-")
