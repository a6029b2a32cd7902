"""How documents are cut."""

from freshdex.settings.section import Section


class ChunkSettings(Section):
    strategy: str = "structured"
