"""The options of a search, shared by the command, the HTTP API, MCP and the Python API."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from freshdex.errors import UsageError
from freshdex.suggestions import require_known

DEFAULT_HITS = 5
MAX_HITS = 1000
MAX_WORDINGS = 8  # beside the question
MAX_QUERY_CHARACTERS = 10_000
MAX_EXPAND = 20
AS_GROUP = "See only what a member of these groups would. An empty name stands for no group."


class SearchMode(StrEnum):
    HYBRID = "hybrid"
    DENSE = "dense"
    KEYWORD = "keyword"


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _paired(labels: Any) -> Any:
    """Turn labels that are given as a mapping into a list of `KEY=VALUE` strings."""
    if not isinstance(labels, Mapping):
        return _listed(labels)
    for key, values in labels.items():
        if not isinstance(values, str | int) and not values:
            raise ValueError(f"{key!r} has no value")
    return [f"{key}={value}" for key, values in labels.items() for value in _listed(values)]


def _groups(names: Any) -> Any:
    """Turn no group into one empty name, since a query string cannot hold an empty list."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return _listed(names)
    return list(names) or [""]


# An empty list is more likely "none of them" than "any", and must not find everything.
_Values = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
_Names = Annotated[_Values, BeforeValidator(_listed)]
_Groups = Annotated[list[str], BeforeValidator(_groups)]
_Pairs = Annotated[list[str], BeforeValidator(_paired)]
_Wording = Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)]
_Wordings = Annotated[list[_Wording], Field(max_length=MAX_WORDINGS), BeforeValidator(_listed)]


def distinct_wordings(question: str, also: Iterable[str]) -> list[str]:
    """Return a question and its other wordings, without those that are blank or repeat one."""
    first_of: dict[str, str] = {}
    for wording in (question, *filter(str.strip, also)):
        first_of.setdefault(" ".join(wording.casefold().split()), wording)
    return list(first_of.values())


class SearchOptions(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    k: int | None = Field(
        None, ge=1, le=MAX_HITS, description="How many hits: 5, or as many as fit a `budget`."
    )
    also: _Wordings = Field(
        [], description="Other wordings of the question, such as the sentence a manual would have."
    )
    rewrite: bool = Field(False, description="Have the chat model write other wordings.")
    mode: SearchMode = Field(SearchMode.HYBRID, description="By meaning, by words, or both.")
    source: _Names | None = Field(None, description="Only these sources. It can be repeated.")
    language: _Names | None = Field(None, description="Only pages in any of these languages.")
    label: _Pairs = Field(
        [], description="Only pages with these `KEY=VALUE`s: every key, by any of its values."
    )
    exclude_label: _Pairs = Field([], description="No page with one of these `KEY=VALUE`s.")
    url_prefix: _Names | None = Field(None, description="Only pages under any of these addresses.")
    collapse: bool = Field(False, description="One hit for the copies of a passage.")
    prefer: _Pairs = Field([], description="Collapse, and show the copy with this `KEY=VALUE`.")
    per_page: int | None = Field(
        None, ge=1, le=MAX_HITS, description="At most this many hits from one page."
    )
    budget: int | None = Field(
        None, ge=1, description="As many hits as fit in this many characters of `text`."
    )
    expand: int = Field(
        0, ge=0, le=MAX_EXPAND, description="Each hit with this many chunks on either side."
    )
    parents: bool = Field(False, description="Each hit's whole section, once.")
    min_relevance: float = Field(
        0, ge=0, le=1, allow_inf_nan=False, description="Leave out less relevant hits, even all."
    )
    rerank: bool = Field(False, description="Reorder the best hits with the reranker.")
    as_group: _Groups | None = Field(None, description=AS_GROUP)

    @property
    def most_hits(self) -> int:
        return self.k or (MAX_HITS if self.budget else DEFAULT_HITS)

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validate options, and raise `UsageError` for a bad one. None means "not given"."""
        require_known("parameter", given, cls.model_fields)
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            raise UsageError(f"{fault['loc'][0]}: {fault['msg']}.") from None
