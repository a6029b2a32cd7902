"""Run Freshdex and its peers side by side, as whole processes, and print the ratios."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ops.speed import races
from ops.speed.contenders import Freshdex, Peer, peer_python
from ops.speed.measure import Cost, hardware, has_vnni, measure, median

PEERS = ("langchain", "langchain-tuned", "llamaindex")
COLD_STARTS = 7
Costs = Mapping[str, Cost]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ops.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds docsites/ and revisions/")
    parser.add_argument("script", type=Path, help="peer_pipeline.py")
    parser.add_argument("--peer-env", type=Path, default=Path(".venv-peers"))
    parser.add_argument("--repeats", type=int, default=3, help="each cost is the median of these")
    options = parser.parse_args()
    docs = races.pages_in(options.data / "docsites" / "site")
    before = races.pages_in(options.data / "revisions" / "before")
    after = races.pages_in(options.data / "revisions" / "after")
    python = peer_python(options.script, options.peer_env)
    peers = [Peer(name, python, options.script) for name in PEERS]
    semantic = Peer("langchain-semantic", python, options.script)
    ours, int8 = Freshdex(), Freshdex("int8")

    def race(
        field: Sequence[Freshdex | Peer], states: Mapping[str, races.Pages], repeats: int
    ) -> list[Costs]:
        """The contenders take turns, so that a slow spell of the machine hits all of them."""
        rounds = [[races.syncs(one, *states.values()) for one in field] for _ in range(repeats)]
        results: list[Costs] = []
        for step, label in enumerate(states):
            costs = {one.name: median(r[n][step] for r in rounds) for n, one in enumerate(field)}
            for name, cost in costs.items():
                show(f"{label}: {name}", cost)
            results.append(costs)
        return results

    print(hardware())
    for each in (ours, int8):
        print(f"one-time export: {each.name}: {races.preparation(each):.1f} s", flush=True)
    repeats = options.repeats
    first, same = race([ours, int8, *peers], {"first ingest": docs, "no change": docs}, repeats)
    (slow,) = race([semantic], {"first ingest": docs}, 1)
    base, edited = race([ours, *peers], {"before the edits": before, "after them": after}, repeats)
    (tenfold,) = race([ours], {"ten times those pages": races.editions(before, 10)}, 1)
    searches, statuses, bare = races.on_a_collection(docs, COLD_STARTS)
    imports = [measure([sys.executable, "-c", "import sentence_transformers"]) for _ in range(3)]
    celery = median(races.through_celery(docs) for _ in range(repeats))
    search, status, importing = median(searches), median(statuses), median(imports)
    show("first ingest: Celery", celery)
    print(f"search {search.seconds:.2f} s, status {status.seconds:.2f} s")
    print(f"import sentence_transformers {importing.seconds:.2f} s")
    print(f"the bare model: {bare:,.0f} tokens a second\n")

    def lead(costs: Costs, name: str = ours.name) -> float:
        return min(costs[peer].seconds for peer in PEERS) / costs[name].seconds

    own, small, large, vnni = first[ours.name], base[ours.name], tenfold[ours.name], has_vnni()
    leanest = min(slow[semantic.name].megabytes, *(first[peer].megabytes for peer in PEERS))
    at_least("First ingest, against the fastest peer", lead(first), 3 if vnni else 1.8)
    at_least("The same with int8", lead(first, int8.name), 5 if vnni else None)
    against_semantic = slow[semantic.name].seconds / own.seconds
    at_least("First ingest, against langchain-semantic", against_semantic, 8 if vnni else 5)
    at_least("Sync after real edits, against the fastest peer", lead(edited), 4)
    at_least("Sync with nothing changed, against the fastest peer", lead(same), 8)
    at_least("Tokens a second, against the bare model", own.tokens / own.seconds / bare, 0.75)
    at_least("Celery, against the embedded runner", own.seconds / celery.seconds, 0.9)
    at_least("Cold search, against the import", importing.seconds / search.seconds, 6)
    at_least("Cold status, against the import", importing.seconds / status.seconds, 12)
    at_most("Peak memory, against the leanest peer", own.megabytes / leanest, 0.6)
    at_most("Ten times the pages: time", large.seconds / small.seconds, 11)
    at_most("Ten times the pages: memory", large.megabytes / small.megabytes, 1.3)


def show(label: str, cost: Cost) -> None:
    figures = f"{cost.seconds:7.2f} s {cost.megabytes:6.0f} MB {cost.tokens:10,} tokens"
    print(f"{label:<42}{figures}", flush=True)


def at_least(label: str, ratio: float, target: float | None) -> None:
    verdict = "" if target is None else f"{'ok  ' if ratio >= target else 'MISS'} >= {target}"
    print(f"{label:<54}{ratio:6.2f}  {verdict}")


def at_most(label: str, ratio: float, target: float) -> None:
    print(f"{label:<54}{ratio:6.2f}  {'ok  ' if ratio <= target else 'MISS'} <= {target}")


if __name__ == "__main__":
    main()
