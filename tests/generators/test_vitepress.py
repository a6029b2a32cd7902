"""VitePress's addresses, anchors, includes and Vue templates."""

import pytest

from ops.bench_sites import compare, read_site
from tests.generators import node
from tests.generators.vitepress_project import PROJECT
from tests.support.files import write

HOST = "https://docs.example.com/"
BASE = f"{HOST}kiln/"


def small_site(tmp_path, files, config=""):
    text = f"export default defineConfig({{sitemap: {{hostname: '{HOST}'}}, {config}}})"
    return read_site(write(tmp_path, {".vitepress/config.ts": text} | files))


def page(tmp_path, text, others=None, config=""):
    return small_site(tmp_path, {"a.md": text} | (others or {}), config).documents[f"{HOST}a.html"]


def unread(document):
    return [each.what for each in document.unread]


def anchors(document):
    return [each.anchor for each in document.blocks if each.kind == "heading" and each.anchor]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return read_site(write(tmp_path_factory.mktemp("site"), PROJECT))


def test_each_page_is_at_its_published_address(site):
    addresses = """guide/ guide/firing.html guide/README.html guide/Hot%20Surfaces.html fr/
        install.html glaze/ glaze/recipes/mixing.html"""
    assert set(site.documents) == {BASE + each for each in ["", *addresses.split()]}
    assert not [
        url for url, each in site.documents.items() if "UNSHOWN" in each.text or each.unread
    ]
    assert site.left_out["src/TODO.md"].detail == "the config's `srcExclude` omits it"
    assert [site.attributes[BASE + each].language for each in ("", "fr/")] == ["en", "fr"]


def test_a_page_has_its_values_anchors_and_links(site):
    guide = site.documents[f"{BASE}guide/"]
    assert "Fire to cone 6 for 8 hours, says Ada." in guide.text
    assert "Write `8` or {{ minutes }} in a page." in guide.text
    assert anchors(guide)[1:5] == ["what-s-new-in-2-4", "_3-steps", "große-gewicht", "options"]
    links = ["guide/firing.html", "guide/firing.html#ramp", "install.html", "fr/"]
    assert [link.url for link in guide.links] == [BASE + each for each in links]
    assert "Smooth to one degree." in site.documents[BASE].text


def test_includes_and_snippets_are_written_out(site):
    text = site.documents[f"{BASE}guide/firing.html"].text
    for words in (
        "## Loading\n\nLoad evenly.\n\nWash each shelf.",
        "```js\nconst ramp = { rate: 60 }\nhold(ramp)\n```",
        "Cooling:\n\n```python\ndef cool(kiln):\n    return '{{ slowly }}'\n```",
        "```sh\nkiln fire {{ cone }}\n```",
        "Shut the lid. Press start.\n\nWait a day.",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("config", "address"),
    [
        ("cleanUrls: true", "en/b/a"),
        ("cleanUrls: !!process.env.CI", "en/b/a.html"),
        ("extends: {base: '/x/', cleanUrls: true}, srcDir: 'en'", "x/b/a"),
        ("rewrites: {'en/:rest*': ':rest*'}", "b/a.html"),
        ("rewrites: {'en/:a/(.*)': 'x/:a/(.*)'}", "x/b/a.html"),
        ("rewrites: {':l(en|fr)/b/:page.md': ':page/:l.md'}", "a/en.html"),
        ("rewrites: (id) => id.replace(/^en\\/([^/]+)\\//, '$1-')", "b-a.html"),
        ("rewrites(id) { return id.startsWith('en/') ? id.slice(3) : id }", "b/a.html"),
    ],
)
def test_a_setting_moves_the_pages(tmp_path, config, address):
    site = small_site(tmp_path, {"en/b/a.md": "Words."}, config)
    assert {url: unread(each) for url, each in site.documents.items()} == {HOST + address: []}


def test_a_computed_address_is_not_given_in_silence(tmp_path):
    document = page(tmp_path, "Words.", config="rewrites: makeRewrites()")
    assert unread(document) == ["its address, which depends on rewrites"]
    assert small_site(tmp_path, {}, "base: process.env.BASE || '/'").edition.base_url is None


def test_a_dynamic_route_is_incomplete_and_cited_by_its_file(tmp_path):
    site = small_site(tmp_path, {"[name].md": "# {{ $params.name }}\n\nWords.\n"})
    [(url, document)] = site.documents.items()
    assert url.startswith("file:")
    assert "the pages that a script makes of this route" in unread(document)


def test_with_a_rule_of_its_own_only_stated_anchors_are_known(tmp_path):
    config = "markdown: {anchor: {slugify}, attrs: {leftDelimiter: '%{', rightDelimiter: '}%'}}"
    document = page(tmp_path, "# A\n\nWords.\n\n## B %{#c}%\n\nWords.\n", config=config)
    assert anchors(document) == ["c"]
    assert "%" not in document.text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('<div v-if="$frontmatter.staff"><div>A</div>B</div>\n<p v-else>Shown.</p>', "Shown."),
        ("<div v-pre><div>{{ a }}</div> {{ b }}</div>", "{{ a }}\n\n{{ b }}"),
        ("Write `{{ name }}` or `<Ticket />`.", "Write `{{ name }}` or `<Ticket />`."),
        ("```sh-vue\nfire {{ $frontmatter.cone }}\n```", "```sh\nfire 6\n```"),
        ("```md\n<!--@include: ./gone.md-->\n```", "```md\n<!--@include: ./gone.md-->\n```"),
        ("```js\nf() // [!code ++]  \n```", "```js\nf()\n```"),
        ("Add `// [!code ++]` to it.", "Add `// [!code ++]` to it."),
        ("<!--@include: ./b.md#two-->", "Second."),
    ],
)
def test_a_template_is_read_as_it_is_shown(tmp_path, source, text):
    other = {"b.md": "# One\n\nFirst.\n\n# Two\n\nSecond.\n\n# Three\n\nThird.\n"}
    assert page(tmp_path, f"---\ncone: 6\n---\n{source}\n", other).text == text


@pytest.mark.parametrize(
    ("source", "what"),
    [
        ("{{ data.version }}", "the value of data.version"),
        ('<VPTeamMembers :members="all" />', "the component VPTeamMembers"),
        ("<!--@include: ./gone.md-->", "the included file ./gone.md"),
        ("<!--@include: ./a.md-->", "the included file a.md"),
        ("<<< @/.env", "the included file .env"),
        ("<<< @/.vitepress/config.ts", "the included file .vitepress/config.ts"),
        ("<<< ../key", "the included file ../key"),
        ("<<< ./b.js#gone", "the included file b.js (gone)"),
    ],
)
def test_what_cannot_be_had_is_unread_and_leaves_no_syntax(tmp_path, source, what):
    (tmp_path / "key").write_text("SECRET")
    document = page(
        tmp_path / "site", f"Words.\n\n{source}\n", {".env": "SECRET", "b.js": "SECRET"}
    )
    assert document.text == f"Words.\n\n[unread: {what}]"


@pytest.mark.slow
def test_it_agrees_with_the_site_that_vitepress_builds(tmp_path, site):
    node.build(write(tmp_path, PROJECT), "vitepress")
    built = tmp_path / ".vitepress/dist"
    assert set(site.documents) == node.sitemap(built / "sitemap.xml")
    found = compare(site, built, share=0)
    # The cleaner names the kind of a note, and an emoji stays as its name.
    assert found.differences() == {"extra_text": {f"{BASE}guide/": "warning tada"}}
    assert (found.pages, found.anchors, found.incomplete) == (9, 18, 0)
