"""The site generators that Freshdex knows."""

from freshdex.generators.docusaurus import DOCUSAURUS
from freshdex.generators.mdbook import MDBOOK
from freshdex.generators.mkdocs import MKDOCS
from freshdex.generators.site import Generator
from freshdex.generators.vitepress import VITEPRESS

GENERATORS: tuple[Generator, ...] = (
    DOCUSAURUS,
    MDBOOK,
    MKDOCS,
    VITEPRESS,
)
