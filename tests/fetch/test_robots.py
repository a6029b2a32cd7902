import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.fetch.robots import MAX_CRAWL_DELAY_SECONDS, ROBOTS_MAX_BYTES, parse_robots

RULES = "User-agent: *\nDisallow: /private\nAllow: /private/open\nDisallow: /*.pdf$\nDisallow: /año"
VERDICTS = {
    "/": True,
    "/private/x": False,
    "/private/open/x": True,
    "/a.pdf": False,
    "/a.pdf?x": True,
    "/a%C3%B1o": False,
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rules_hold_however_the_file_was_saved(encoding, newline):
    robots = parse_robots(RULES.replace("\n", newline).encode(encoding))
    assert {path: robots.allows(f"https://a.test{path}") for path in VERDICTS} == VERDICTS


@pytest.mark.parametrize(
    ("agent", "ours"), [("FreshDex", True), ("Mozilla", False), ("dex", False)]
)
def test_our_own_group_replaces_the_general_one(agent, ours):
    robots = parse_robots(f"User-agent: *\nDisallow: /\n\nUser-agent: {agent}\nAllow: /".encode())
    assert robots.allows("https://a.test/page") is ours


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        ("Disallow:", 0),
        ("Crawl-delay: 1.5", 1.5),
        ("Crawl-delay: soon", 0),
        ("Crawl-delay: 86400", MAX_CRAWL_DELAY_SECONDS),
        ("Request-rate: 6/1m", 10),
        ("Request-rate: 1/5\nCrawl-delay: 2", 5),
        ("Request-rate: 1/5\nCrawl-delay: 7", 7),
        ("Request-rate: 1/" + "9" * 400, MAX_CRAWL_DELAY_SECONDS),
    ],
)
def test_crawl_delay(lines, seconds):
    assert parse_robots(f"User-agent: *\n{lines}".encode()).crawl_delay == seconds


def test_a_rule_cut_by_the_size_limit_is_dropped():
    start, cut = b"User-agent: *\nDisallow: /\n#", b"\nAllow: /docs"
    body = start.ljust(ROBOTS_MAX_BYTES - len(cut), b"-") + cut
    assert not parse_robots(body).allows("https://a.test/docs/secret")


@given(st.binary(max_size=30))
def test_a_damaged_line_does_not_lift_the_rules(noise):
    robots = parse_robots(b"User-agent: *\nDisallow: /x\nDisallow: " + noise)
    assert not robots.allows("https://a.test/x")


def test_an_empty_file_allows_everything_and_is_parsed_once():
    assert parse_robots(b"").allows("https://a.test/")
    assert parse_robots(b"") is parse_robots(b"")


@pytest.mark.parametrize(
    ("agent", "ours"),
    [
        ("Freshdex/0.1.0", True),
        ("FRESHDEX (the indexer) # ours", True),
        ("freshdex*", True),
        ("* # everyone", True),
        ("fresh", False),
        ("f", False),
        ("freshdex-images", False),
        ("*bot", False),
    ],
)
def test_a_group_is_ours_by_its_whole_product_token(agent, ours):
    rules = parse_robots(f"User-agent: {agent}\nDisallow: /a".encode())
    assert rules.allows("https://example.com/a") != ours
