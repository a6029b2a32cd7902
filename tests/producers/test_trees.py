"""What a source may say of a repository, and the URL of each file."""

import pytest
from pydantic import ValidationError

from freshdex_producers.file_addresses import urls_of
from freshdex_producers.sources import Source
from freshdex_producers.urls import identity, normalize

BASE = "https://docs.example.com/v2/"


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("file", "guide/setup.md index.md README.md api/README.md a.pdf"),
        ("slash", "guide/setup/ . README/ api/ a.pdf"),
        ("html", "guide/setup.html index.html README.html api/index.html a.pdf"),
        ("bare", "guide/setup . README api/ a.pdf"),
    ],
)
def test_a_file_is_cited_as_its_site_publishes_it(style, expected):
    paths = ["guide/setup.md", "index.md", "README.md", "api/README.md", "a.pdf"]
    source = Source(name="s", base_url=BASE.rstrip("/"), url_style=style)
    urls = urls_of(source, "file:///docs/", paths).values()
    assert [url.removeprefix(BASE) or "." for url in urls] == expected.split()


def test_a_source_beside_the_page_that_was_made_of_it_leaves_that_page_its_address():
    paths = ["README.Rmd", "README.md", "index.qmd", "a.adoc", "b/README.adoc"]
    urls = urls_of(Source(name="s", base_url=BASE, url_style="slash"), "", paths).values()
    assert [url.removeprefix(BASE) for url in urls] == ["README/", "", "index.qmd", "a/", "b/"]


@pytest.mark.parametrize(
    "name", ["a b#1?.md", "100%.md", "%41.md", "é文.md", "a\\b.md", "\udcff.md"]
)
def test_any_name_gives_a_url_that_can_be_looked_up(name):
    for base in (BASE, None):
        (url,) = urls_of(Source(name="s", base_url=base), "file:///docs/", [name]).values()
        assert url.isascii() and identity(url) == url


def test_a_files_url_can_be_looked_up_but_never_fetched():
    assert identity("file:///docs/my notes.md#top") == "file:///docs/my%20notes.md"
    with pytest.raises(ValueError, match="not a web address"):
        normalize("file:///docs/notes.md")


@pytest.mark.parametrize(
    "keys",
    [
        {"git": "https://user:hunter2@example.com/docs"},
        {"git": "https://hunter2@example.com/docs"},
        {"git": "https://hunter2@dev.azure.com/acme/web/_git/docs"},
        {"git": "https://me:hunter2@bitbucket.org/acme/docs"},
        {"remotes": ":s3,secret_access_key=hunter2:bucket"},
        {"remotes": "s3,secret_access_key=hunter2:bucket"},
        {"remotes": ":local:/etc"},
        {"remotes": "https://me:hunter2@example.com/dav"},
        {"remotes": "/srv/docs"},
        {"remotes": "--config=x:y"},
        {"remotes": "drive:a/../.."},
        {"git": "ext::sh -c id"},
        {"git": "--upload-pack=id"},
        {"git": "ftp://example.com/docs"},
        {"git": {"url": "docs", "ref": "--all"}},
        {"git": {"url": "docs", "ref": "main:other"}},
        {"git": {"url": "docs", "path": "../up"}},
        {"git": {"url": "docs", "token_env": "hunter2"}},
        {"git": [{"url": "docs", "ref": "v1"}, {"url": "docs", "ref": "v2"}]},
        {"folders": "https://example.com/docs"},
        {"folders": "docs", "base_url": "file:///srv"},
        {"push": True},
    ],
    ids=str,
)
def test_a_source_that_cannot_work_is_refused(keys):
    with pytest.raises(ValidationError) as caught:
        Source(name="s", **keys)
    assert "hunter2" not in str(caught.value)
