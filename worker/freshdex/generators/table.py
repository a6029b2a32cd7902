"""The site generators that Freshdex knows."""

from freshdex.generators.docusaurus import DOCUSAURUS
from freshdex.generators.hugo import HUGO
from freshdex.generators.jekyll import JEKYLL
from freshdex.generators.mdbook import MDBOOK
from freshdex.generators.mkdocs import MKDOCS
from freshdex.generators.site import Generator
from freshdex.generators.sphinx import SPHINX
from freshdex.generators.vitepress import VITEPRESS

GENERATORS: tuple[Generator, ...] = (
    DOCUSAURUS,
    HUGO,
    JEKYLL,
    MDBOOK,
    MKDOCS,
    SPHINX,
    VITEPRESS,
)
