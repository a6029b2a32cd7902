"""The site generators that Freshdex knows."""

from freshdex.generators.mdbook import MDBOOK
from freshdex.generators.mkdocs import MKDOCS
from freshdex.generators.site import Generator

GENERATORS: tuple[Generator, ...] = (
    MDBOOK,
    MKDOCS,
)
