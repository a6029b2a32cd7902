"""VitePress: its Markdown files, with their rewritten paths, includes and snippets."""

from freshdex.generators.project import Project
from freshdex.generators.site import Generator, Site


def _read(project: Project) -> Site:
    from freshdex.generators.vitepress.pages import read_site  # it loads a JavaScript parser

    return read_site(project)


_MARKERS = tuple(
    f".vitepress/{name}.{ending}"
    for ending in ("js", "ts", "mjs", "mts")
    for name in ("config", "config/index")
)

VITEPRESS = Generator("vitepress", "VitePress", _MARKERS, _read)
