"""Choose the source that takes a pushed URL. A refusal names only sources that the caller sees."""

from collections.abc import Sequence

from freshdex.access import TokenRole
from freshdex.catalog.admin import visibility
from freshdex.catalog.db.database import Tx
from freshdex.catalog.sources import deliveries, sources
from freshdex.catalog.sources.pushed import Stored
from freshdex.catalog.sources.sources import MISSING_FROM_FILE, REMOVED, StoredSource
from freshdex.catalog.states import Channel, Kind
from freshdex.errors import UsageError
from freshdex.lifecycle import delivery
from freshdex.operations.ingest.intake import NotApproved
from freshdex.printable import printable
from freshdex.reasons import Reason
from freshdex_producers import scope

_RETIRED = (MISSING_FROM_FILE, REMOVED)


class Refused(NotApproved):
    def __init__(self, url: str, message: str) -> None:
        super().__init__([url], message.replace("{", "{{").replace("}", "}}"))


def named(tx: Tx, name: str) -> StoredSource:
    """Return the source of this name, if the caller may push to it."""
    tx.access.require(TokenRole.WRITE)
    source = sources.require(tx, printable(name))
    if not source.spec.push:
        raise UsageError(f"The source {name!r} takes no pushes. Give it `push` and an `allow`.")
    return source


def holder(tx: Tx, stored: Stored | None, source: StoredSource | None) -> StoredSource | None:
    """Return the source of a pushed document that the caller may change, or None.

    `source` is the one that the caller named, if any.
    """
    if not (stored and stored.is_callers and stored.page.channel == Channel.PUSH):
        return None
    if source:
        return source if source.id == stored.page.source_id else None
    own = sources.get(tx, stored.page.source_id)
    return own if visibility.sees(tx, own) else None


def destination(
    tx: Tx,
    url: str,
    stored: Stored | None,
    near: Sequence[StoredSource],
    source: StoredSource | None,
) -> StoredSource:
    """Return the source that takes a push of this URL, though it may be paused, or raise.

    `near` are the URL's candidate owners, and `source` the one that the caller named, if any.
    """
    own = holder(tx, stored, source)
    if source and own and scope.claim(source.spec, url):
        chosen = source
    else:
        chosen = _choose(tx, url, near, source, own if stored and _is_kept(stored) else None)
    if stored and not (own and own.id == chosen.id):
        _require_free(tx, stored, chosen)
    if stored and (reason := stored.page.reason) and delivery.is_barred(stored.page):
        raise Refused(url, f"{url} is {reason}. {reason.remedy}")
    return chosen


def require_running(url: str, source: StoredSource) -> None:
    if source.paused:
        raise Refused(url, paused_message(source))


def paused_message(source: StoredSource) -> str:
    name = source.spec.name
    return f"The source {name!r} is paused. {Reason.SOURCE_PAUSED.remedy_for(name)}"


def _choose(
    tx: Tx,
    url: str,
    near: Sequence[StoredSource],
    source: StoredSource | None,
    own: StoredSource | None,
) -> StoredSource:
    """Choose among the sources with the longest prefix: the one named, the holder, or the only."""
    claims = {each: scope.claim(each.spec, url) for each in near}
    longest = max(claims.values(), default=0)
    best = [each for each, claim in claims.items() if claim == longest > 0]
    takers = [each for each in best if each.spec.push and visibility.sees(tx, each)]
    takers = [each for each in takers if each.paused not in _RETIRED] or takers
    if found := [each for each in takers if (wanted := source or own) and each.id == wanted.id]:
        return found[0]
    if len(takers) == 1 and not source:
        return takers[0]
    if takers and not source:
        raise UsageError(f"{_names(takers)} take a push of {url}. Name one as `source`.")
    if source and not scope.claim(source.spec, url):
        keys = "`allow`, `include` or `exclude`" if _filters(source) else "`allow`"
        raise Refused(url, f"{url} is outside the source {source.spec.name!r}. Change its {keys}.")
    require_approved(tx, url, near)
    other = _names([each for each in best if visibility.sees(tx, each)]) or "Another source"
    raise Refused(url, f"{other} has a longer prefix of {url}. To share it, add it to `allow`.")


def require_approved(tx: Tx, url: str, near: Sequence[StoredSource]) -> None:
    """Raise unless a source that the caller sees takes pushes with a prefix of this URL."""
    seen = (each.spec for each in near if visibility.sees(tx, each))
    if any(spec.push and scope.claim(spec, url) for spec in seen):
        return
    if tx.access.limits_sources:
        remedy = "Use a token for its source, or widen the `allow` of one that has `push`."
        raise Refused(url, f"No source that this token may use takes a push of {url}. {remedy}")
    raise Refused(url, f"No source takes a push of {url}. Give one `push` and an `allow`.")


def _filters(source: StoredSource) -> bool:
    return bool(source.spec.include or source.spec.exclude)


def _names(found: Sequence[StoredSource]) -> str:
    names = sorted(repr(each.spec.name) for each in found)
    if len(names) > 1:
        return f"The sources {', '.join(names[:-1])} and {names[-1]}"
    return f"The source {names[0]}" if names else ""


def _is_kept(stored: Stored) -> bool:
    """Return whether a page has text, or a document that is still to give it some."""
    return stored.page.content_hash is not None or stored.absence not in deliveries.DELETED


def _require_free(tx: Tx, stored: Stored, source: StoredSource) -> None:
    """Raise unless a push may take over the page: a file, a listing or another's may not be."""
    page, url = stored.page, stored.page.url
    if page.kind != Kind.PAGE:
        raise Refused(url, f"{url} is a {page.kind}, which no push replaces. Use another URL.")
    if page.reason == Reason.SOURCE_REMOVED:
        return
    other = sources.get(tx, page.source_id)
    has_right = scope.claim(other.spec, url) >= scope.claim(source.spec, url)
    if page.channel == Channel.TREE:
        is_taken = page.content_hash is not None or page.reason not in deliveries.DELETED
    elif other.id == source.id:
        is_taken = False
    elif page.channel == Channel.PUSH:
        is_taken = has_right and _is_kept(stored) and other.paused not in _RETIRED
    else:
        is_taken = bool(page.assigned) or (has_right and not other.paused)
    is_seen = visibility.sees(tx, other)
    if is_taken:
        whose = f"the source {other.spec.name!r}" if is_seen else "another source"
        what = "is a file of" if page.channel == Channel.TREE else "belongs to"
        raise Refused(url, f"{url} {what} {whose}. Remove it there first, or use another URL.")
    if is_seen and not stored.is_callers:
        raise Refused(
            url,
            f"{url} is for groups that this token does not have, and another sender changed it "
            "last. Use a token that was made with `--group '*'`.",
        )
