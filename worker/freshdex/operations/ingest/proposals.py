"""Check and add a source proposed in the browser, by someone who may have no shell here."""

import re
from functools import partial
from ipaddress import ip_address
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from freshdex.catalog.admin.actions import Action
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED
from freshdex.errors import Forbidden, UsageError
from freshdex.fetch.address_guard import is_public
from freshdex.labels import parse_labels
from freshdex.lifecycle import approval
from freshdex.operations.admin import actions
from freshdex.operations.ingest import installation, intake
from freshdex.operations.ingest.intake import Seeds
from freshdex.operations.plans import PlanChanged, fingerprint_of
from freshdex.operations.upkeep import reconcile
from freshdex.runtime import Runtime
from freshdex.settings.root import Settings
from freshdex_producers.secrets import public
from freshdex_producers.sources import Source
from freshdex_producers.urls import InvalidUrl, literal_host, normalize


class Options(BaseModel):
    """The fields that can be edited later, as typed, so that a fault can show them again."""

    labels: str = ""  # `KEY=VALUE`, separated by commas
    exclude: str = ""  # patterns, likewise
    max_pages: str = ""

    def parsed(self) -> dict[str, Any]:
        """Return the keys of a source that these fields stand for."""
        most = self.max_pages.strip().replace(",", "")
        if most and not re.fullmatch(r"[1-9][0-9]{0,8}", most):
            raise UsageError("The most pages is a whole number from 1, such as 500.")
        return {
            "labels": parse_labels(_split_at_commas(self.labels)),
            "exclude": _split_at_commas(self.exclude),
            "max_pages": int(most) if most else None,
        }


class Proposal(Options):
    """The form for a new source. It takes no folder, credential or `allow_private`."""

    url: str = ""
    way: Literal["crawl", "sitemap", "feed", "page"] = "crawl"
    name: str = ""  # by default, the host's

    @property
    def fingerprint(self) -> str:
        """Identifies what a preview has read. The other fields apply as they are approved."""
        return fingerprint_of("add", self.url.strip(), self.way)


def why_off(settings: Settings) -> str | None:
    """Return why no source can be added in the inspector, or None if one can."""
    if not settings.approve_in_browser:
        return (
            "Sources can be added here, once `freshdex serve` is started with "
            "`FRESHDEX_APPROVE_IN_BROWSER=true`."
        )
    if settings.fetch.headers_env:
        return (
            "The global `fetch.headers_env` would send its secrets to any site added here. Move "
            "it to the sources that need it, or add sources with `freshdex ingest`."
        )
    return None


def require_allowed(runtime: Runtime) -> None:
    runtime.access.require_actor()
    runtime.access.require_unlimited()
    if why := why_off(runtime.settings):
        raise Forbidden(why)


def seeds_of(runtime: Runtime, proposal: Proposal) -> Seeds:
    """Check a proposal and return its seeds.

    They are always for a new source, so that they inherit no permission or credentials.
    """
    require_allowed(runtime)
    with runtime.catalog.read() as tx:
        return _seeds(tx, runtime, proposal)


def add(runtime: Runtime, once: str, plan: str, proposal: Proposal) -> Action:
    """Add a source whose address was previewed. `plan` is the proposal's fingerprint then."""
    require_allowed(runtime)

    def decide(tx: Tx) -> actions.Work:
        seeds = _seeds(tx, runtime, proposal)
        (url,) = *seeds.urls, *seeds.sitemaps, *seeds.feeds
        return actions.Work(seeds.source, public(url), partial(intake.submit, runtime, seeds=seeds))

    if plan != proposal.fingerprint:
        raise PlanChanged
    installation.prepare(runtime)
    reconcile.reconcile(runtime)  # which makes the collection of a first source
    return actions.perform(runtime, "add", once, decide)


def _seeds(tx: Tx, runtime: Runtime, proposal: Proposal) -> Seeds:
    url = _public_web_address(proposal.url.strip())
    name = proposal.name.strip() or urlsplit(url).netloc
    if not name.isprintable() or len(name) > 300:
        raise UsageError("A name is one line of visible text, of up to 300 characters.")
    options = {key: value for key, value in proposal.parsed().items() if value}
    intake.widened(Source(name=name), "", (), options)  # only to have them checked
    _refuse_if_taken(tx, runtime, name, url)
    match proposal.way:
        case "sitemap":
            return Seeds(sitemaps=[intake.sitemap_url(url)], source=name, options=options)
        case "feed":
            return Seeds(feeds=[url], source=name, options=options)
    return Seeds([url], crawl=proposal.way == "crawl", source=name, options=options)


def _public_web_address(written: str) -> str:
    """Normalize a typed URL, and refuse a private IP address, which the fetch guard would trust."""
    try:
        url = normalize(
            written if "://" in written or written[:1] in "/.~" else f"https://{written}"
        )
    except InvalidUrl as error:
        raise UsageError(f"{error}. Only `freshdex ingest` can add a folder.") from None
    host = literal_host(url)
    if host and (host == "localhost" or not is_public(ip_address(host))):
        raise UsageError(f"{host} is a private address, which only `freshdex ingest` can add.")
    return url


def _refuse_if_taken(tx: Tx, runtime: Runtime, name: str, url: str) -> None:
    namesake = sources.by_name(tx, name)
    in_file = any(spec.name == name for spec in runtime.settings.sources)
    page = pages.by_url(tx, url)
    holder = sources.get(tx, page.source_id) if page else approval.owner(tx, url)
    if holder and holder.paused != REMOVED:
        raise UsageError(f"The source {holder.spec.name!r} has this address already.")
    if in_file or (namesake and namesake.paused != REMOVED):
        raise UsageError(f"A source is named {name!r} already. Give this one another name.")


def _split_at_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
