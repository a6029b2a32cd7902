"""Installations with addresses that are not in the catalog. Each gives them with their reasons."""

from tests.support.site import article
from tests.web.support import FERRY, OVEN

MKDOCS = "site_name: Docs\nsite_url: https://docs.example.com/\ndraft_docs: plan.md\n"
LEFT_OUT = ("old/a.md", "old/b c.md", "icon.exe", "tool.exe")  # two of a kind: one is the example


def folders_with_left_out(freshdex, top):
    files = {
        "project/mkdocs.yml": MKDOCS,
        "project/docs/guide.md": f"# Guide\n\n{FERRY} {OVEN}",
        "project/docs/plan.md": f"# Plan\n\n{OVEN}",
        "my notes/kept.md": f"# Kept\n\n{FERRY}",
        **{f"{each}/{name}": OVEN for each in ("project/docs", "my notes") for name in LEFT_OUT},
    }
    for path, text in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(text)
    for folder in ("project/docs", "my notes"):
        for name in ("linked.md", "other.md"):
            (top / folder / name).symlink_to(top / "my notes/kept.md")
    freshdex.ingest(top / "project", "--exclude", "*/old/*")
    freshdex.ingest(
        top / "my notes", "--exclude", "*/old/*", "--base-url", "https://notes.example/"
    )
    return {
        f"{top}/my notes/old/b c.md": "excluded",
        f"{top}/my notes/other.md": "symlink",
        f"{top}/my notes/tool.exe": "unsupported_type",
        f"{top}/project/docs/old/b c.md": "excluded",
        "https://notes.example/old/b c.md": "excluded",
        "https://notes.example/other.md": "symlink",
        "https://notes.example/tool.exe": "unsupported_type",
        "https://docs.example.com/old/b c/": "excluded",
        "https://docs.example.com/other/": "symlink",
    }


def site_with_dead_ends(freshdex, site):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /docs/private/",
        "/docs/": article("Home", links=["a"]),
        "/docs/a": article("A", FERRY, links=["b", "deep/", "z"]),
        "/shop/": article("Shop", OVEN, links=["a", "b", "c"]),
    }
    freshdex.ingest("--crawl", site.url("/docs/"), "--max-depth", 1, "--source", "docs")
    freshdex.ingest("--crawl", site.url("/shop/"), "--max-pages", 1, "--source", "shop")
    freshdex.ingest("--sitemap", site.url("/news.xml"), "--source", "news", status=1)
    return {
        site.url("/docs/z"): "depth_limit",
        site.url("/docs/deep/er"): "depth_limit",
        site.url("/shop/c"): "page_limit",
        site.url("/docs/private/plan"): "robots_disallowed",
        site.url("/news/today"): "not_found",
    }
