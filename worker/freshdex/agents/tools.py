"""The five MCP tools. A model reads their docstrings and the descriptions of their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from freshdex.agents.pages import page_for_agent
from freshdex.agents.quoting import NOTICE, fitting, passage, quoted
from freshdex.labels import as_pairs
from freshdex.operations.read import history
from freshdex.operations.read.change_feed import changes
from freshdex.operations.search.search import search as find
from freshdex.operations.status import reports
from freshdex.results import SourceSummary
from freshdex.runtime import Runtime
from freshdex.search_options import SearchMode, SearchOptions

_MOST_HITS = 20
_MOST_CHANGES = 100
_MOST_COPIES = 5
_MOST_VALUES = 10
_LABEL_CHARACTERS = 1500  # for one source

Names = str | list[str] | None
Labels = str | list[str] | dict[str, str | list[str]] | None
Sources = Annotated[Names, Field(description="Only these sources, as list_sources names them.")]
AsGroup = Annotated[Names, Field(description="Only what a member of these groups may see.")]
Call = Context[Any, Any]


def _document_labels(source: SourceSummary) -> str:
    """List some of the labels that a source's pages have of their own, quoted like their text."""
    pairs = as_pairs({key: each[:_MOST_VALUES] for key, each in source.document_labels.items()})
    shown = ", ".join(fitting(pairs, _LABEL_CHARACTERS))
    return shown and f"\nSome of its pages have labels such as:\n{quoted(shown)}"


@dataclass(frozen=True)
class Tools:
    runtime_of: Callable[[Any], Runtime]  # gives the caller's runtime from a call's context

    def _reader(self, context: Call, as_group: Names) -> Runtime:
        return self.runtime_of(context).as_member_of(as_group)

    def search(
        self,
        context: Call,
        query: Annotated[str, Field(description="A question, some keywords or an exact name.")],
        k: Annotated[int, Field(ge=1, le=_MOST_HITS, description="How many passages.")] = 5,
        source: Sources = None,
        label: Annotated[
            Labels, Field(description='Only pages with these labels, such as ["version=2"].')
        ] = None,
        exclude_label: Annotated[Labels, Field(description="No page with one of these.")] = None,
        url_prefix: Annotated[Names, Field(description="Only pages under this URL.")] = None,
        language: Annotated[Names, Field(description="Only pages in it, such as en.")] = None,
        collapse: Annotated[
            bool, Field(description="Give a passage once, though several pages have it.")
        ] = True,
        prefer: Annotated[Labels, Field(description="Of such pages, the one so labelled.")] = None,
        expand: Annotated[
            int, Field(ge=0, le=3, description="Add this many passages on either side of each.")
        ] = 0,
        mode: Annotated[
            SearchMode, Field(description="`keyword` matches words only; `dense`, meaning only.")
        ] = SearchMode.HYBRID,
        min_relevance: Annotated[
            float, Field(ge=0, le=1, description="Leave out passages of lower relevance.")
        ] = 0,
        rerank: Annotated[
            bool, Field(description="Order by the team's reranker, if it has one. Slower.")
        ] = False,
        as_group: AsGroup = None,
    ) -> str:
        """Search the team's documents by meaning and by keyword.

        Returns the best passages, each with its id, link, source, date and a relevance from 0 to 1.
        Ask one thing at a time. A passage under 0.5 is unlikely to answer, and even one above it
        may only be on the subject, so read it before you rely on it.
        """
        runtime = self._reader(context, as_group)
        options = SearchOptions.of(
            k=k,
            source=source,
            label=label,
            exclude_label=exclude_label,
            url_prefix=url_prefix,
            language=language,
            collapse=collapse,
            prefer=prefer,
            expand=expand,
            mode=mode,
            min_relevance=min_relevance,
            rerank=rerank and bool(runtime.settings.rerank.model),
        )
        hits = find(runtime, query, options)
        notices = [notice.message for notice in hits.notices]
        if not hits:
            hint = "Nothing was found. Try fewer filters; list_sources shows what there is."
            return "\n\n".join(notices or [hint])
        shown = fitting(
            passage(hit.id, hit.text, hit.context, hit.metadata)
            + f"\nrelevance: {hit.relevance:.2f}"
            + "".join(f"\nalso at: {url}" for url in hit.also_at[:_MOST_COPIES])
            for hit in hits
        )
        if len(shown) < len(hits):
            shown.append(f"{len(hits) - len(shown)} weaker passages did not fit.")
        return "\n\n".join([*notices, NOTICE, *shown])

    def read_page(
        self,
        context: Call,
        url: Annotated[str, Field(description="A link from another tool, with its #anchor.")],
        section: Annotated[
            str | None,
            Field(description="Only what is under this heading, or this setting or function."),
        ] = None,
        start: Annotated[
            int | None, Field(description="Where the last call said to go on.")
        ] = None,
        as_group: AsGroup = None,
    ) -> str:
        """Read the current text of an indexed page, as Markdown. This fetches nothing from the web.

        A long page comes in parts, from the link's anchor if it has one, with a list of the
        sections that follow.
        """
        return page_for_agent(self._reader(context, as_group), url, section, start)

    def cite(
        self,
        context: Call,
        id: Annotated[str, Field(description="A passage's id.")],
        as_group: AsGroup = None,
    ) -> str:
        """Get the exact text of a passage that was found earlier, and whether it is still current.

        Use it before you repeat something from an old conversation or note.
        """
        cited = history.cite(self._reader(context, as_group), id)
        status = "This passage is current."
        if cited.successor:
            status = f"Its page has changed, and still has this text, as {cited.successor}."
        elif not cited.current:
            status = "This passage is out of date: its page no longer says it. Search again."
        shown = passage(cited.id, cited.text, cited.context, cited.metadata)
        return "\n\n".join([status, NOTICE, shown])

    def list_sources(
        self,
        context: Call,
        start: Annotated[int, Field(ge=0, description="Where the last call said to go on.")] = 0,
        as_group: AsGroup = None,
    ) -> str:
        """List what can be searched: each source's name, labels, size and last check."""
        lines = [
            f"{source.name}: {source.pages['indexed']} pages, checked {source.checked_at}"
            + "".join(f", {key}={value}" for key, value in source.labels.items())
            + (", not being updated" if source.paused else "")
            + _document_labels(source)
            for source in reports.source_summaries(self._reader(context, as_group))
            if source.pages["indexed"]
        ][start:]
        if len(shown := fitting(lines)) < len(lines):
            shown.append(f"There are more. Go on with start={start + len(shown)}.")
        return "\n".join(shown) or "No pages are indexed."

    def recent_changes(
        self,
        context: Call,
        since: Annotated[
            str, Field(description="An age such as 2h or 7d, or a time such as 2025-06-01T00:00Z.")
        ] = "7d",
        source: Sources = None,
        cursor: Annotated[
            str | None, Field(description="Where the last call said to go on.")
        ] = None,
        as_group: AsGroup = None,
    ) -> str:
        """List the pages that were added, edited or removed since a time, oldest first."""
        names, limit = SearchOptions.of(source=source).source or (), _MOST_CHANGES
        runtime = self._reader(context, as_group)
        while True:
            found = changes(runtime, since=since, cursor=cursor, source=names, limit=limit)
            lines = [f"{c.at} {c.kind} {c.url} ({c.source}, revision {c.revision})" for c in found]
            if (limit := len(fitting(lines))) == len(lines):
                break
        if found.more:
            lines.append(f"There are more. Go on with cursor={found.cursor}.")
        return "\n".join(lines) or "Nothing has changed in that time."
