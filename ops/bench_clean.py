"""Measure cleaning: what survives, what is wrongly rejected, what it costs, and how it scales.

    python ops/bench_clean.py structure SITE_FOLDER
    python ops/bench_clean.py cost FOLDER
    python ops/bench_clean.py scaling
    python ops/bench_clean.py extraction SET OUT

The exit status is 1 if a figure misses its target.
"""

import gc
import gzip
import hashlib
import json
import re
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import typer
from bs4 import BeautifulSoup, Tag, UnusualUsageWarning

from freshdex.clean import clean
from freshdex.document import BlockKind, Document
from freshdex.errors import PageError
from freshdex.settings.clean import CleanSettings

warnings.simplefilter("ignore", UnusualUsageWarning)
app = typer.Typer(help=__doc__, add_completion=False)

SENTENCE = "The gauge on the north pier reports the height of the tide every six minutes."
SHAPES: dict[str, tuple[str, str]] = {
    "prose": ("{}", f"<p>Reading {{0}}. {SENTENCE} <em>Check</em> it daily.</p>"),
    "table": (
        "<table><tr><th>Code<th>Meaning</tr>{}</table>",
        f"<tr><td>TW{{0}}<td>{SENTENCE}</tr>",
    ),
    "list": ("<ol>{}</ol>", f"<li>Step {{0}}. {SENTENCE}</li>"),
    "code": ("<pre>{}</pre>", "<span class=n>level_{0}</span> = <span>read</span>(pier)\n"),
}


def cleaned(body: bytes, url: str = "", *, checks: bool = True) -> Document:
    kind = "text/html; charset=utf-8"
    return clean(body, content_type=kind, url=url, settings=CleanSettings(), checks=checks)


def read(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def pages_in(folder: Path) -> list[Path]:
    if pages := sorted(folder.rglob("*.html*")):
        return pages
    raise typer.BadParameter(f"{folder} holds no HTML pages")


def cpu_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    with suppress(PageError):
        work()
    return time.process_time() - start


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def code_lines(text: str) -> str:
    lines = text.replace("\xa0", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def expected_structure(main: Tag) -> dict[str, Counter[str]]:
    """Read straight from the markup, with none of the cleaner's own code."""
    rows = [row.find_all(["td", "th"], recursive=False) for row in main.select("tr:has(> td)")]
    return {
        "headings": Counter(letters(h.get_text()) for h in main.select("h1, h2, h3, h4, h5, h6")),
        "code blocks": Counter(code_lines(pre.get_text()) for pre in main.select("pre")),
        "table rows": Counter(row_key([cell.get_text() for cell in row]) for row in rows),
    }


def row_key(cells: list[str]) -> str:
    return "|".join(filter(None, map(letters, cells)))


def found_structure(document: Document) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = {
        kind: Counter() for kind in ("headings", "code blocks", "table rows")
    }
    for block in document.blocks:
        body = document.text[block.body_start or block.start : block.end]
        if block.kind in (BlockKind.HEADING, BlockKind.NOTE):  # a note's heading is its first line
            found["headings"][letters(body.partition("\n")[0])] += 1
        elif block.kind is BlockKind.CODE:
            found["code blocks"][body.rpartition("\n")[0]] += 1
        elif block.kind is BlockKind.TABLE:
            rows = document.text[block.start : block.end].split("\n")
            for span in re.findall("`([^`]+)`", body):  # code in a cell has marks for newlines
                found["code blocks"][span.replace(" ↵ ", "\n").replace("\\|", "|")] += 1
            found["table rows"].update(row_key(re.split(r"(?<!\\)\|", row)) for row in rows)
    return found


@app.command()
def structure(
    site: Path,
    main: str = "div.body, body:not(:has(div.body))",
    without: str = ".navheader, .navfooter, .toc, div:is(.note, .tip, .warning, .caution, "
    ".important) > table[summary]",
    verbose: bool = False,
) -> None:
    """Headings, code and rows that survive. The selectors say where the main text truly is."""
    wanted: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    rejected = 0
    for path in pages_in(site):
        region = BeautifulSoup(read(path), "lxml").select_one(main)
        if region is None:
            raise typer.BadParameter(f"nothing in {path} matches --main")
        for unwanted in region.select(without):
            unwanted.extract()
        try:
            found = found_structure(cleaned(read(path)))
        except PageError as error:
            print(f"{path}: {error.reason}: {error.detail}")
            found = found_structure(Document("", ()))
            rejected += 1
        for kind, items in expected_structure(region).items():
            del items[""]
            wanted[kind] += items.total()
            kept[kind] += (items & found[kind]).total()
            for item in items - found[kind] if verbose else ():
                print(f"{path.name} lost from its {kind}: {item[:100]!r}")
    for kind, count in (+wanted).items():
        print(f"{kind}: {kept[kind]} of {count} ({kept[kind] / count:.1%})")
    print(f"rejected: {rejected}")
    raise typer.Exit(rejected > 0 or any(kept[kind] < 0.98 * wanted[kind] for kind in wanted))


@app.command()
def cost(folder: Path) -> None:
    """CPU time against a bare BeautifulSoup parse of the same pages, already decoded."""
    bare = ours = 0.0
    pages = pages_in(folder)
    for path in pages:
        body = read(path)
        bare += cpu_seconds(partial(BeautifulSoup, body.decode(errors="replace"), "lxml"))
        ours += cpu_seconds(partial(cleaned, body))
    print(f"{len(pages)} pages: parse {bare:.2f} s, clean {ours:.2f} s, ratio {ours / bare:.2f}")
    raise typer.Exit(ours > 2 * bare)


@app.command()
def scaling(size: int = 2_000) -> None:
    """Time and peak memory of a page ten times the size, in each of four shapes."""
    worst = 0.0
    for name, (frame, unit) in SHAPES.items():
        seconds, peaks = [], []
        for count in (size, 10 * size):
            content = frame.format("".join(map(unit.format, range(count))))
            work = partial(cleaned, f"<main><h1>Tides</h1>{content}</main>".encode())
            seconds.append(min(cpu_seconds(work) for _ in range(3)))
            tracemalloc.start()
            work()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        slower, larger = seconds[1] / seconds[0], peaks[1] / peaks[0]
        print(f"{name}: {slower:.1f} times the time, {larger:.1f} times the memory")
        worst = max(worst, slower, larger)
    raise typer.Exit(worst > 12)


@app.command()
def extraction(labelled: Path, out: Path) -> None:
    """Write predictions, and the labels split by site into `tune` and `held-out`, for a scorer."""
    lines = (labelled / "truth.jsonl").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    splits: dict[str, list[str]] = {"tune": [], "held-out": []}
    (out / "predictions").mkdir(parents=True, exist_ok=True)
    rejected = 0
    for line in lines:
        row = json.loads(line)
        site = urlsplit(row["url"]).hostname.removeprefix("www.")
        held_out = hashlib.sha256(site.encode()).digest()[0] % 6 == 0
        splits["held-out" if held_out else "tune"].append(line + "\n")
        body, text = read(labelled / "pages" / f"{row['id']}.html.gz"), ""
        try:
            text = cleaned(body, row["url"]).text
        except PageError as error:
            print(f"{row['id']}: {error.reason}: {error.detail}")
            rejected += 1
            with suppress(PageError):  # the score is of extraction alone, as `freshdex clean` does
                text = cleaned(body, row["url"], checks=False).text
        (out / "predictions" / f"{row['id']}.md").write_text(text, encoding="utf-8")
    for name, rows in splits.items():
        (out / name).mkdir(exist_ok=True)
        (out / name / "truth.jsonl").write_text("".join(rows), encoding="utf-8")
    print(f"rejected: {rejected} of {len(lines)}")
    raise typer.Exit(rejected > len(lines) / 100)


if __name__ == "__main__":
    app()
