import pytest
from pydantic import ValidationError

from freshdex.fetch.headers import forbids_indexing
from freshdex.retrying import retry_after
from freshdex.settings.fetch import FetchSettings


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        (" 0 ", 0),
        ("1.5", 1.5),
        ("9" * 400, 86400),
        ("Tue, 01 Dec 2026 10:02:00 GMT", 120),
        ("Tue Dec  1 10:02:00 2026", 120),
        ("Tue, 01 Dec 2026 09:00:00 GMT", 0),
        ("Wed, 01 Dec 2027 10:00:00 GMT", 86400),
        *[(value, None) for value in ["", "-5", "nan", "soon", "Tue, 45 Dec 2026 10:00:00 GMT"]],
    ],
)
def test_retry_after(value, seconds):
    assert retry_after({"retry-after": value, "date": "Tue, 01 Dec 2026 10:00:00 GMT"}) == seconds


def test_retry_after_falls_back_on_our_own_clock():
    assert retry_after({"retry-after": "Sat, 01 Jan 2000 00:00:00 GMT"}) == 0
    assert retry_after({}) is None


@pytest.mark.parametrize(
    ("value", "forbidden"),
    [
        ("NoIndex", True),
        ("none", True),
        ("nofollow,noindex", True),
        ("noindex nofollow", True),
        ("Freshdex: nofollow, noindex", True),
        ("otherbot: noindex, freshdex: none", True),
        ("otherbot: nofollow\nnoindex", True),
        ("max-snippet: 20, noindex", True),
        ("unavailable_after: Friday, 25-Jun-2100 15:00:00 PST, noindex", True),
        ("", False),
        ("noimageindex, nofollow", False),
        ("max-image-preview: none", False),
        ("otherbot: noindex", False),
        ("otherbot: nofollow, noindex", False),
    ],
)
def test_x_robots_tag(value, forbidden):
    assert forbids_indexing({"x-robots-tag": value}) is forbidden


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"headers": {"Authorization": "Bearer s3cret"}}, "headers_env"),
        ({"headers": {"User-Agent": "Mozilla"}}, "sets User-Agent itself"),
        ({"headers": {"X-Team:": "a"}}, "no colon"),
        ({"headers": {"X-Team": "a\r\nHost: b"}}, "one line"),
        ({"headers_env": {"Authorization": "Bearer s3cret"}}, "not its value"),
        ({"scrapeless_key_env": "sk_s3cret"}, "not its value"),
        ({"proxy": "http://ann:s3cret@proxy.test:3128"}, "credentials"),
        ({"proxy": "socks5://proxy.test:1080"}, "http://host:port"),
        ({"proxy": "proxy.test:3128"}, "scheme://host:port"),
        ({"nstdata_url": "http://api.test"}, "https://"),
        ({"vendor_country": "Spain"}, "two letters"),
    ],
)
def test_a_bad_setting_is_explained_without_being_repeated(settings, hint):
    with pytest.raises(ValidationError) as caught:
        FetchSettings(**settings)
    assert hint in str(caught.value) and "s3cret" not in str(caught.value)
