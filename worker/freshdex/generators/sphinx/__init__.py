"""Sphinx, with reStructuredText and MyST."""

from freshdex.generators.project import Project
from freshdex.generators.site import Generator, Site


def _read(project: Project) -> Site | None:
    from freshdex.generators.sphinx.pages import read_site  # it imports docutils

    return read_site(project)


SPHINX = Generator("sphinx", "Sphinx", ("conf.py", ".readthedocs.yaml", ".readthedocs.yml"), _read)
