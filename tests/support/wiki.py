"""A source that takes pushed documents, for the tests of groups and labels."""

import os
from contextlib import contextmanager
from unittest import mock

import freshdex as package

WIKI = '[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.test/"\n'


def page(name, text, groups=(), **more):
    url = f"https://wiki.test/{name}"
    return package.Document(
        url=url, content=f"# Note\n\n{text}", content_type="text/markdown", groups=groups, **more
    )


@contextmanager
def opened(freshdex):
    """The installation as the Python API opens it. Unless it is configured, it has the wiki."""
    if not freshdex.config:
        freshdex.configure(WIKI)
    with (
        mock.patch.dict(os.environ, freshdex.variables()),
        package.open(config=freshdex.config[1]) as dex,
    ):
        yield dex


def names(found):
    return sorted(each.url.rpartition("/")[2] for each in found)
