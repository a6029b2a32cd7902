"""Docusaurus: its docs with their versions and translations, its blogs and its Markdown pages."""

from freshdex.generators.project import Project
from freshdex.generators.site import Generator, Site


def _read(project: Project) -> Site:
    from freshdex.generators.docusaurus.pages import read_site  # it loads a JavaScript parser

    return read_site(project)


_MARKERS = tuple(f"docusaurus.config.{each}" for each in ("ts", "mts", "cts", "js", "mjs", "cjs"))

DOCUSAURUS = Generator("docusaurus", "Docusaurus", _MARKERS, _read)
