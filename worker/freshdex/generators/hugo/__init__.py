"""Hugo. `config` and `content` find its pages, and `rendering` writes their text."""

from urllib.parse import urljoin

from freshdex.generators.expansion import Expansion
from freshdex.generators.hugo.config import MARKERS, read_config
from freshdex.generators.hugo.content import Content, read_content
from freshdex.generators.hugo.pages import pages_of
from freshdex.generators.hugo.rendering import Renderer
from freshdex.generators.project import Project
from freshdex.generators.site import Generator, Page, Site


def _read(project: Project) -> Site | None:
    if (config := read_config(project)) is None:
        return None
    contents = read_content(project, config)
    if not any(content.nodes for content in contents):
        return None  # a theme has a config too
    pages: list[Page] = []
    owners: dict[tuple[str, str | None], Content] = {}
    for content in contents:
        for page in pages_of(project, content):
            pages.append(page)
            owners.setdefault((page.path, page.address), content)

    def renderer(expansion: Expansion) -> Renderer:
        page = expansion.page
        return Renderer(expansion, config, owners[page.path, page.address], contents)

    def link(expansion: Expansion, target: str, _written_in: str) -> Page | None:
        """Follow a link as a browser does, and failing that as a render hook does."""
        followed = urljoin(f"/{expansion.page.address}", target)
        is_address = not target.startswith("/") and expansion.page_at(followed.lstrip("/"))
        return None if is_address else renderer(expansion).linked_page(target)

    return Site(config.base_url, pages, lambda expansion: renderer(expansion).text(), link=link)


HUGO = Generator("hugo", "Hugo", MARKERS, _read)
