"""The options of `ask`: those of a search, but for the ones that widen a hit."""

from typing import Any

from pydantic import Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from freshdex.search_options import SearchOptions

MAX_PASSAGES = 20


class AskOptions(SearchOptions):
    k: int = Field(8, ge=1, le=MAX_PASSAGES, description="How many passages the model reads.")
    rewrite: bool = Field(True, description="Have the chat model write other wordings first.")
    expand: SkipJsonSchema[int] = 0
    parents: SkipJsonSchema[bool] = False
    budget: SkipJsonSchema[int | None] = None

    @field_validator("expand", "parents", "budget")
    @classmethod
    def _for_search_only(cls, value: Any) -> Any:
        if value:
            raise ValueError("`ask` reads `k` chunks as they are, so that each quote has an id")
        return value
