"""How pages are cleaned and checked."""

from freshdex.settings.section import Section


class CleanSettings(Section):
    pass
