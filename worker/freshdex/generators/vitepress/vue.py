"""Write out what Vue makes of a VitePress page: its `{{ values }}`, conditions and components."""

import re
from typing import Any

from freshdex.clean.text.components import attributes_of, draws_own_text
from freshdex.clean.unread import unread
from freshdex.generators.data import Fields, dig, sequence, string
from freshdex.generators.expansion import Expansion
from freshdex.generators.javascript.page_scripts import PageEvaluator
from freshdex.generators.javascript.syntax import parse, parse_expression
from freshdex.generators.javascript.values import UNKNOWN, is_true
from freshdex.generators.markdown import blocks, escaped

_BLOCK = re.compile(r"\s*<(script|style)\b[^>]*+>")
_PIECE = re.compile(
    r"(?P<span>(?<![`\\])(?P<ticks>`++)(?:(?!\n\n).){1,1000}?(?<!`)(?P=ticks)(?!`))"
    r"|<!--(?:(?!<!--).)*?-->"
    r"|^[ \t]*+(?P<colons>:{3,}+) *+(?P<container>[\w-]*+)"
    r"|<(?P<end>/?)(?P<name>[A-Za-z][\w.-]*+)(?=[\s/>])"
    r"""(?P<rest>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>"'`])*+)>"""
    r"|\{\{(?P<code>(?:(?!\{\{).){1,1000}?)\}\}",
    re.S | re.M,
)
_BRACES = re.compile(r"\{\{([^{}]*+)\}\}")
_CONDITION = re.compile(r"""\sv-(?:if|(else)(?:-if)?)(?![\w-])(?:=(?:"([^"]*)"|'([^']*)'))?""")
_DIRECTIVE = re.compile(r"""\s(?:[:@#]|v-)[^\s=/]*+(?:=(?:"[^"]*+"|'[^']*+'))?|("[^"]*+")""")
_CODE_LINE = "\ufddd"


def home_page(fields: Fields) -> str:
    """Return what the layout `home` shows of the front matter."""
    if fields.get("layout") != "home":
        return ""
    parts = [string(dig(fields, "hero", key)) for key in ("name", "text", "tagline")]
    for feature in sequence(fields.get("features")):
        parts += (string(dig(feature, key)) for key in ("title", "details"))
    return "".join(f"<p>{' '.join(part.split())}</p>\n\n" for part in parts if part)


def with_values(expansion: Expansion, text: str, fields: Fields, *, fills_braces: bool) -> str:
    template = _Template(expansion, fields, fills_braces=fills_braces)
    lines, code = text.split("\n"), list[str]()
    for block in blocks(text):
        first, end = block.map or (0, 0)
        if block.type == "html_block" and (opened := _BLOCK.match(block.content)):
            lines[first:end] = [""] * (end - first)
            if opened[1] == "script":
                template.declare(block.content[opened.end() :].rpartition("</script")[0])
        elif block.type in ("fence", "code_block"):
            own = lines[first:end]
            if re.match(r"[\w-]+-vue\b", block.info):
                own = [own[0].replace("-vue", "", 1), *map(template.in_code, own[1:])]
            code += own
            lines[first:end] = [_CODE_LINE] * (end - first)
    return template.written("\n".join(lines), code)


class _Template:
    def __init__(self, expansion: Expansion, fields: Fields, *, fills_braces: bool) -> None:
        self._evaluator = PageEvaluator(expansion)
        given = {"$frontmatter": fields, "$params": UNKNOWN}
        self._scope = self._evaluator.scope(expansion.page.path, **given)
        self._fills_braces = fills_braces
        self._was_true = False  # the last condition, for a `v-else` after it

    def declare(self, script: str) -> None:
        self._evaluator.run(parse(script, "script.ts"), self._scope)
        if re.search(r"\bfrontmatter\b[^=;]{0,200}=\s*useData\(", script):
            self._scope.names["frontmatter"] = self._scope.names["$frontmatter"]

    def in_code(self, code: str) -> str:
        """Fill in the braces of a sample. Those that name nothing of the page's are its own."""

        def fill(braces: re.Match[str]) -> str:
            name = re.match(r"\s*([\w$]*)", braces[1])
            is_own = self._fills_braces and name and name[1] in self._scope.names
            return self._shown(braces[1]) if is_own else braces[0]

        return _BRACES.sub(fill, code)

    def written(self, text: str, code: list[str]) -> str:
        """Return a text in which a line of `code` takes the place of each `_CODE_LINE`."""
        lines, out, done = iter(code), [], 0
        # The element or container that is passed over: its name, its depth, and whether it shows.
        within, depth, is_shown = "", 0, True

        def add(part: str) -> None:
            part = re.sub(_CODE_LINE, lambda _: next(lines, ""), part)
            out.append(part if is_shown else "")

        for piece in _PIECE.finditer(text):
            add(text[done : piece.start()])
            done, name, rest = piece.end(), piece["name"] or piece["colons"], piece["rest"] or ""
            is_end = piece["end"] or (piece["colons"] and not piece["container"])
            step = -1 if is_end else 0 if rest.endswith("/") or name in ("img", "br") else 1
            if depth:
                add(piece[0])
                depth += step if name == within else 0
                is_shown = is_shown or not depth
            elif self._is_false(rest):
                within, depth, is_shown = name, step, not step
            else:
                if piece["container"] == "v-pre" or re.search(r"\sv-pre\b", rest):
                    within, depth = name, step
                add(self._piece(piece))
        add(text[done:])
        return "".join(out)

    def _piece(self, piece: re.Match[str]) -> str:
        if piece["span"]:
            return self.in_code(piece[0])
        if piece["code"] and self._fills_braces:
            return escaped(self._shown(piece["code"]))
        if not (name := piece["name"]):
            return piece[0]
        if name in ("template", "ClientOnly"):
            return ""
        rest = " ".join(_DIRECTIVE.sub(r"\1", piece["rest"]).split())
        is_component, ending = name[0].isupper() or "-" in name, f"</{name}>"
        is_empty = rest.endswith("/") or piece.string.startswith(ending, piece.end())
        has_data = bool(re.search(r"\s(?::|v-bind)", piece["rest"]))
        if (
            is_component
            and is_empty
            and draws_own_text(name, attributes_of(rest), has_data=has_data)
        ):
            mark = unread(f"the component {name}")
            return mark if rest.endswith("/") else f"{mark}<{name}>"
        if re.search(r"\sv-(?:html|text)=", piece["rest"]):
            return f"<{name} {rest}>{unread('a computed text')}"
        return f"<{piece['end']}{name}{' ' * bool(rest)}{rest}>"

    def _is_false(self, attributes: str) -> bool:
        if not (condition := _CONDITION.search(attributes)):
            return False
        if condition[1] and self._was_true:
            return True
        value = self._value(condition[2] or condition[3] or "true")
        self._was_true = value is not UNKNOWN and is_true(value)
        return not is_true(value)

    def _shown(self, code: str) -> str:
        return self._evaluator.shown(self._value(code), code)

    def _value(self, code: str) -> Any:
        node = parse_expression(code)
        return self._evaluator.value(node, self._scope) if node else UNKNOWN
