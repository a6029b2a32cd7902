"""How new collections are laid out on a Qdrant server."""

from freshdex.settings.section import Section


class IndexSettings(Section):
    pass
