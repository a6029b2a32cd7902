"""Pick a page, a chunk and a source that the caller sees, for examples that run as printed."""

from freshdex.catalog.admin.visibility import visible_sources
from freshdex.catalog.content import chunks
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.publishing import generations, publications
from freshdex.catalog.states import Role
from freshdex.lifecycle import approval
from freshdex.lifecycle.similarity import words_of
from freshdex.operations.read.history import live_version
from freshdex.runtime import Runtime
from freshdex_producers import scope

SANDBOX = "api-sandbox"  # the one source that an example may empty
DOCUMENT = "freshdex-example.md"

_PAGES_TRIED = 50
_QUERY_WORDS = 4


def samples(runtime: Runtime) -> dict[str, str]:
    """Return those of the values for the API's examples that this installation has."""
    with runtime.catalog.read() as tx:
        return _of_pages(tx) | _of_pushes(tx)


def _of_pages(tx: Tx) -> dict[str, str]:
    serving = generations.by_role(tx).get(Role.SERVING)
    found: dict[str, str] = {}
    urls = publications.live_urls(tx, serving.id, _PAGES_TRIED) if serving else []
    for page in sorted(pages.by_urls(tx, urls).values(), key=lambda page: page.id):
        if "page" not in found and (version := live_version(tx, page.id)):
            found |= {"page": page.url, "chunk": min(chunks.ids(tx, version.id))}
            if words := words_of(version.payload.get("title", ""))[:_QUERY_WORDS]:
                found["words"] = " ".join(words)
        if not page.channel and "page" in found and approval.is_approved(tx, page.url):
            return found | {"web_page": page.url}
    return found


def _of_pushes(tx: Tx) -> dict[str, str]:
    takers = [each.spec for each in visible_sources(tx) if each.spec.push and not each.paused]
    for spec in sorted(takers, key=lambda spec: spec.name != SANDBOX):
        for url in (prefix + DOCUMENT for prefix in spec.allow):
            if scope.claim(spec, url):
                sandbox = {"sandbox": SANDBOX} if spec.name == SANDBOX else {}
                return {"source": spec.name, "document": url} | sandbox
    return {}
