import pickle

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshdex_producers.urls import (
    InvalidUrl,
    alias_key,
    host_key,
    literal_host,
    normalize,
    origin,
    same_site,
)


@pytest.mark.parametrize(
    ("written", "identity"),
    [
        ("HTTP://Example.COM", "http://example.com/"),
        (" https://example.com:443/Guide#setup\n", "https://example.com/Guide"),
        ("http://example.com:443/", "http://example.com:443/"),
        ("http://example.com.:080?", "http://example.com/"),
        ("http://example.com/blog?page=2#top", "http://example.com/blog?page=2"),
        ("http://example.com/?b=1&utm_source=x&a=&gclid=9", "http://example.com/?b=1&a="),
        ("http://example.com/?ref=main&utmost=1", "http://example.com/?ref=main&utmost=1"),
        ("http://example.com/a;jsessionid=F00?x", "http://example.com/a?x"),
        ("http://example.com/%7euser/%e2%82%ac%2f", "http://example.com/~user/%E2%82%AC%2F"),
        ("http://example.com/a b/€/100%", "http://example.com/a%20b/%E2%82%AC/100%25"),
        ("http://example.com/caf%E9?q=a+b%26c", "http://example.com/caf%E9?q=a+b%26c"),
        ("http://example.com/a/b/../%2e%2E/./c/..", "http://example.com/"),
        ("http://example.com/a//b\\c", "http://example.com/a//b/c"),
        ("https://Bücher.example/", "https://xn--bcher-kva.example/"),
        ("https://faß.example/", "https://xn--fa-hia.example/"),
        ("http://my_service:8080", "http://my_service:8080/"),
        ("http://[0:0:0:0:0:0:0:1]:80/", "http://[::1]/"),
        ("https://example.com/@ada", "https://example.com/@ada"),
    ],
)
def test_identity(written, identity):
    assert normalize(written) == identity
    assert normalize(identity) == identity


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("example.com/guide", "https://"),
        ("localhost:8000", "no scheme"),
        ("", "no scheme"),
        ("https:/example.com", "put //"),
        ("ftp://example.com/", "only http"),
        ("file:///etc/hosts", "only http"),
        ("https:///guide", "host name"),
        ("https://exa mple.com/", "host name"),
        ("https://a..example/", "host name"),
        ("http://127.1/", "host name"),
        ("http://0x7f000001/", "host name"),
        ("http://[::1/", "host name"),
        ("http://example.com:99999/", "1 to 65535"),
        ("http://example.com:http/", "1 to 65535"),
        ("http://example.com/\x1b[2J", "control character"),
        ("http://example.com/" + "a" * 2048, "2,048"),
        ("http://example.com/" + "€" * 300, "2,048"),
    ],
)
def test_a_refusal_says_what_to_do(written, advice):
    with pytest.raises(InvalidUrl, match=advice) as refused:
        normalize(written)
    assert str(refused.value).isprintable()
    assert str(pickle.loads(pickle.dumps(refused.value))) == str(refused.value)


@pytest.mark.parametrize(
    "written",
    [
        "https://ada:hunter2@example.com/",
        "https://hunter2@example.com/",
        "https://ada:hunter2/#@example.com/",
        "ftp://ada:hunter2@example.com/",
        "ada:hunter2@example.com",
    ],
)
def test_credentials_are_refused_and_not_repeated(written):
    with pytest.raises(InvalidUrl) as refused:
        normalize(written)
    assert "hunter2" not in f"{refused.value} {refused.value!r}"


PIECES = [*"/.%?&#=;:@\\ 2eé[]", "..", "%2e", "%2F", "%25", "utm_a", ";jsessionid=", "。", "a.b"]


@settings(max_examples=500)
@given(st.sampled_from(["http://", "https://a.example/"]), st.lists(st.sampled_from(PIECES)))
def test_an_identity_is_stable_and_is_what_gets_requested(start, pieces):
    try:
        url = normalize(start + "".join(pieces))
    except InvalidUrl:
        return
    assert url.isascii()
    assert normalize(url) == url
    assert str(httpx.URL(url)) == url


@pytest.mark.parametrize(
    ("url", "site", "key", "literal"),
    [
        ("https://example.com/a/b?c=/d", "https://example.com", "example.com:443", None),
        ("http://localhost/", "http://localhost", "localhost:80", "localhost"),
        ("http://127.0.0.1:81/", "http://127.0.0.1:81", "127.0.0.1:81", "127.0.0.1"),
        ("https://[::1]/", "https://[::1]", "[::1]:443", "::1"),
        ("http://localhost.example/", "http://localhost.example", "localhost.example:80", None),
    ],
)
def test_parts(url, site, key, literal):
    assert (origin(url), host_key(url), literal_host(url)) == (site, key, literal)


def test_same_site():
    assert same_site("http://example.com/a", "https://www.example.com/b")
    assert same_site("http://example.com:81/", "https://example.com:81/")
    assert not same_site("http://example.com/", "http://example.com:81/")
    assert not same_site("http://example.com/", "http://docs.example.com/")


def test_aliases_share_a_key():
    def keys(*paths):
        return {alias_key(f"https://example.com{path}") for path in paths}

    assert len(keys("/guide", "/guide/", "/guide/index.html")) == 1
    assert len(keys("/", "/index.html")) == 1
    assert len(keys("/guide", "/guide?page=2", "/Guide", "/guide/reindex.html")) == 4
