import json

import pytest
from pydantic import ValidationError

from freshdex_producers.sources import Source


def test_shorthand_is_spelled_out_and_survives_json():
    source = Source(
        name="docs",
        urls="HTTPS://example.com/docs/#top",
        sitemaps=["https://example.com/s.xml", "https://EXAMPLE.com/s.xml"],
        crawl=True,
        exclude="*.pdf",
        min_interval="15m",
        max_interval="1.5h",
        ttl=90,
        chunk={"strategy": "heading"},
    )
    assert source.urls == source.crawl == ("https://example.com/docs/",)
    assert source.sitemaps == ("https://example.com/s.xml",)
    assert (source.min_interval, source.max_interval, source.ttl) == (900, 5400, 90)
    assert Source(**json.loads(json.dumps(source.model_dump(mode="json")))) == source


def test_defaults():
    source = Source(name="empty", crawl=False)
    assert (source.min_interval, source.max_interval, source.ttl) == (3600, 30 * 86400, None)
    assert source.crawl == ()


def test_one_interval_alone_moves_the_other_out_of_its_way():
    assert Source(name="a", max_interval="5m").min_interval == 300
    assert Source(name="a", min_interval="60d").max_interval == 60 * 86400


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"url": "https://example.com/"}, "Extra inputs"),
        ({"urls": ["example.com"]}, "no scheme"),
        ({"urls": "https://ada:hunter2@example.com/"}, "credentials"),
        ({"allow": "https://example.com/docs/*"}, "`include`"),
        ({"include": "docs/*"}, "must start with /"),
        ({"max_interval": "1M"}, '"15m"'),
        ({"ttl": True}, '"15m"'),
        ({"ttl": 0}, "greater than 0"),
        ({"ttl": float("inf")}, "finite"),
        ({"min_interval": "2d", "max_interval": "1d"}, "longer than"),
        ({"name": "two\nlines"}, "one line"),
    ],
)
def test_mistakes_are_explained(keys, advice):
    with pytest.raises(ValidationError, match=advice) as refused:
        Source(**{"name": "a"} | keys)
    assert "hunter2" not in str(refused.value)
