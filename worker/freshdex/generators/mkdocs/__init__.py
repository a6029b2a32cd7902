"""MkDocs, with Material's conventions and the usual extensions and plugins."""

from functools import partial

from freshdex.generators.data import string
from freshdex.generators.mkdocs.config import read_config
from freshdex.generators.mkdocs.markup import Markup, anchors
from freshdex.generators.mkdocs.pages import linked_page, pages_of
from freshdex.generators.project import Project
from freshdex.generators.site import Generator, Site


def _read(project: Project) -> Site:
    config = read_config(project)
    pages = pages_of(project, config)
    base_url = string(config.values.get("site_url"))
    if base_url and (version := config.plugins.get("mike", {}).get("canonical_version")):
        base_url = f"{base_url.rstrip('/')}/{string(version)}/"
    expand = Markup(project, config, pages).expand
    return Site(base_url, pages, expand, partial(anchors, config), partial(linked_page, config))


MKDOCS = Generator("mkdocs", "MkDocs", ("mkdocs.yml", "mkdocs.yaml"), _read)
