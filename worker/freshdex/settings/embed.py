"""Which model makes the vectors."""

from typing import Literal

from freshdex.settings.section import Section


class EmbedSettings(Section):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A hub name or a folder."""
    precision: Literal["float32", "int8"] = "float32"
    """`int8` is faster on CPUs with integer dot products, and makes different vectors."""
