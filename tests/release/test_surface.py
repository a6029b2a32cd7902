"""The names that programs depend on.

A line leaves surface.txt only where users gain by it, with its upgrade step in CHANGELOG.md.
"""

import asyncio
import dataclasses
import inspect
import re
from pathlib import Path

import freshdex as package
import freshdex_producers
from freshdex.agents.server import agent_server
from freshdex.cli.usage import choices
from freshdex.reasons import Reason
from freshdex.web.authentication import Tokens
from freshdex.web.server import create_app
from ops import reference
from tests.support.site import article

PINNED = Path(__file__).with_name("surface.txt")
LINKED = 'See <a href="/b">the dial</a>. '
HEAD = """<link rel="canonical" href="/a"><meta property="og:site_name" content="Gauges Ltd">
<meta property="article:published_time" content="2024-01-01T08:00:00Z">
<meta property="article:modified_time" content="2024-02-01T08:00:00Z">"""


def command_line():
    for name, command in reference.commands():
        yield f"command {name}"
        for option in command.params:
            if option.param_type_name == "option":
                yield from (f"flag {name} {f}" for f in (*option.opts, *option.secondary_opts))


def settings():
    for header, key, field, _ in reference.settings():
        name = f"{header.strip('[]')}.{key}".lstrip(".")
        yield f"setting {name}"
        yield from (f"setting {name} = {value}" for value in choices(field.annotation))


def routes(runtime):
    for path, methods in (
        create_app(runtime, Tokens(runtime, on_loopback=True)).openapi()["paths"].items()
    ):
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (f"{route} {each['name']}" for each in operation.get("parameters", []))


def tools():
    for tool in asyncio.run(agent_server(lambda _: None).list_tools()):
        yield from (f"tool {tool.name} {name}" for name in tool.input_schema["properties"])


def python(module, prefix=""):
    for bare in module.__all__:
        name, offered = prefix + bare, getattr(module, bare)
        yield f"python {name}"
        if inspect.isfunction(offered):
            yield f"python {name}({', '.join(inspect.signature(offered).parameters)})"
        if dataclasses.is_dataclass(offered):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(offered))
            continue
        for member, function in vars(offered).items():
            if inspect.isfunction(function) and (member == "__init__" or member[0] != "_"):
                parameters = list(inspect.signature(function).parameters)[1:]
                yield f"python {name}.{member}({', '.join(parameters)})"


def outputs(freshdex, url):
    report = freshdex.ingest(url, "--label", "a=b", CHUNK__STRATEGY="parent-child").json
    points = freshdex.points()
    point = points[0]
    printed = {
        "ingest": report,
        "ingest pages": report["pages"],
        "ingest chunks": report["chunks"],
        "export": point,
        "search hits": freshdex.json("search", "gauge")["hits"][0],
        "status": freshdex.json("status"),
        "explain": freshdex.explain(url),
        "cite": freshdex.json("cite", point["id"]),
        "diff": freshdex.json("diff", url),
        "verify": freshdex.json("verify"),
        "prune": freshdex.json("prune"),
        "changes": freshdex.json("changes"),
        "changes changes": report["changes"][0],
        "tokens create": freshdex.json("tokens", "create", "app"),
        "tokens list": freshdex.json("tokens", "list")["tokens"][0],
        "sources": freshdex.json("sources")["sources"][0],
    }
    yield from (f"json {command}: {key}" for command, keys in printed.items() for key in keys)
    yield from (f"payload {key}" for each in points for key in each["metadata"])


def test_the_public_names_are_the_pinned_ones(freshdex, site):
    site.pages["/a"] = article("Gauges", *[LINKED + "A gauge is read at dawn. " * 9] * 2, head=HEAD)
    offered = {*command_line(), *settings(), *tools(), *outputs(freshdex, site.url("/a"))}
    offered |= {*python(freshdex_producers), *python(package, "freshdex.")}
    offered |= {f"reason {reason}" for reason in Reason}
    with freshdex.runtime() as runtime:
        offered.update(routes(runtime))
    pinned = set(PINNED.read_text().splitlines())
    assert not pinned - offered, "programs may rely on these: see this file's first lines"
    assert not offered - pinned, "if they are meant, add:\n" + "\n".join(sorted(offered - pinned))


def test_the_manual_names_every_key_of_the_payload():
    table = (reference.DOCS / "qdrant.md").read_text("utf-8").partition("| Keys of `metadata`")[2]
    first_cells = re.findall(r"(?m)^\| ([^|]*)", table.partition("\n\n")[0])
    documented = set(re.findall(r"`(\w+)`", " ".join(first_cells)))
    of_delivered_pages = {"own_labels", "other_version"}  # which the crawled page above lacks
    assert documented - of_delivered_pages == set(
        re.findall(r"(?m)^payload (.*)", PINNED.read_text())
    )
