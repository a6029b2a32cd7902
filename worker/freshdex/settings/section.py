"""The base of every table of settings."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen, strict about unknown keys, and documented by the string under each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
