"""Hugo's config, addresses, unpublished pages and shortcodes."""

import subprocess
from datetime import UTC, datetime

import pytest

from freshdex.generators.site import ConfigError
from freshdex.reasons import Reason
from ops.bench_sites import compare, read_site
from tests.generators.hugo_projects import BASE, CONFIG, MOUNTED, VERSIONED, WIDE, page
from tests.support.files import write
from tests.support.programs import program


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return read_site(write(tmp_path_factory.mktemp("hugo"), WIDE))


def addresses(site):
    return {url.removeprefix(BASE) for url in site.documents}


def read_page(folder, body, config="", **shortcodes):
    files = {f"layouts/shortcodes/{name}.html": text for name, text in shortcodes.items()}
    files |= {"hugo.toml": CONFIG + config, "content/a.md": page(body)}
    site = read_site(write(folder, files))
    return site.documents.get(f"{BASE}a/") or site.left_out["content/a.md"]


def test_addresses_follow_slugs_urls_permalinks_and_languages(wide):
    assert addresses(wide) == {
        *("", "docs/", "news/", "2024/03/its-spring-a/b/", "Elsewhere/Deep/"),
        *("docs/text/", "docs/set-up/", "docs/renamed/", "docs/v1.2-c++--%C3%BCn%C3%AF/"),
        *("docs/leaf/", "docs/leaf/files/Depths.txt", "docs/licence.txt"),
        *("docs/early/", "docs/unlisted/", "docs/later/ready/", "docs/shelved/child/"),
        *("de/", "de/docs/", "de/docs/pegel/", "de/anderswo/seite.html"),
    }
    assert wide.attributes[f"{BASE}de/docs/pegel/"].language == "de"
    assert wide.attributes[f"{BASE}docs/set-up/"].language == "en"


def test_unpublished_files_are_left_out_with_their_reasons(wide):
    assert not any("hidden" in document.text for document in wide.documents.values())
    assert {error.reason for error in wide.left_out.values()} == {Reason.UNPUBLISHED}
    for name, words in {
        "draft/index.md": "its front matter says `draft: true`",
        "draft/plans.txt": "it belongs to a page",
        "later/plan.md": "a cascade says",
        "future.md": "2999-01-01",
        "expired.md": "expired on 2020-01-01",
        "bundle/part.md": "leaf bundle",
        "text.old.md": "ignoreFiles",
        "text.fr.md": "disabled",
    }.items():
        assert words in wide.left_out[f"content/docs/{name}"].detail


def test_shortcodes_give_their_text_and_links(wide):
    document = wide.documents[f"{BASE}docs/text/"]
    assert not document.unread
    for text in (
        "The gauge at Dover has firmware Heron.",
        "```go\nfunc level() int { return depth }\n```",
        "```toml\n[limits]\nhighest = 9\n```",
        "Of the Tidewatch buoy.",
        "Free for sailors.",
        "An open remark.",
        "{{< note >}} and {{% steps %}} stay, like {{ .Title }}.",
    ):
        assert text in document.text
    links = {link.url.removeprefix(BASE) for link in document.links}
    assert links >= {"docs/set-up/#wiring", "docs/leaf/", "de/docs/pegel/", "docs/renamed/"}


def test_headings_have_goldmarks_anchors(wide):
    anchors = {block.anchor for block in wide.documents[f"{BASE}docs/text/"].blocks}
    assert anchors >= {"über-gaugeread--friends", "notes", "notes-1", "by_hand", "heading"}
    assert anchors >= {"ebb--flow-chart-", "underlined", "calibrate", "beware"}
    assert "of--and-a--at--sea" in anchors
    assert "notes-2" not in anchors  # a shortcode's Markdown numbers its own


def test_mounts_and_the_config_folder_are_read(tmp_path):
    assert addresses(read_site(write(tmp_path, MOUNTED))) == {
        *("en/", "en/guide/", "en/guide/Cafe-Menu.html", "en/guide/changes.html"),
        *("en/guide/Bundle.html", "en/guide/Bundle/depths.txt", "pt-br/"),
        *("en/journal/", "en/journal/north/", "en/north/2024/March/first-entry/"),
    }


def test_an_index_file_at_the_top_makes_the_whole_site_one_bundle(tmp_path):
    files = {"hugo.toml": CONFIG, "content/index.md": page("Home."), "content/a.md": page("A.")}
    site = read_site(write(tmp_path, files))
    assert addresses(site) == {""} and "leaf bundle" in site.left_out["content/a.md"].detail


def test_an_older_version_is_labelled(tmp_path):
    site = read_site(write(tmp_path, VERSIONED))
    old, new = (site.attributes[BASE + address] for address in ("v1.0.0/dial/", "dial/"))
    assert (old.labels, old.other_version) == ({"version": "v1.0.0"}, True)
    assert (new.labels, new.other_version) == ({"version": "v2.0.0"}, False)


def test_a_page_is_published_between_its_dates_in_the_sites_zone(tmp_path):
    dated = page("For a day.", "publishDate: 2030-01-01", "expiryDate: 2030-01-02")
    write(tmp_path, {"hugo.toml": CONFIG + 'timeZone = "Asia/Tokyo"', "content/a.md": dated})
    times = [datetime(2029, 12, 31, 14), datetime(2029, 12, 31, 16), datetime(2030, 1, 1, 16)]
    sites = [read_site(tmp_path, now=each.replace(tzinfo=UTC).timestamp()) for each in times]
    assert [len(site.documents) for site in sites] == [0, 1, 0]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("config.toml", f'\ufeff# A comment\r\nBaseURL = "{BASE}"\r\n'),
        ("config.yml", f"baseurl: {BASE}"),
        ("config.json", f'{{"title": "Tides", "baseURL": "{BASE}"}}'),
        ("config/_default/config.toml", f'baseURL = "{BASE[:-1]}"'),
    ],
)
def test_each_form_of_config_is_found_from_the_content_folder(tmp_path, name, config):
    write(tmp_path, {name: config, "content/A.md": page("Some words.")})
    assert addresses(read_site(tmp_path / "content")) == {"a/"}


@pytest.mark.parametrize(
    "files",
    [
        {"config.toml": 'base_url = "https://zola.example/"\n[markup]', "content/a.md": "Zola's."},
        {"config.yaml": "port: {{ broken", "content/a.md": "A program's."},
        {"hugo.toml": "[module]", "README.md": "A theme's."},
    ],
)
def test_another_tools_config_makes_no_site(tmp_path, files):
    with pytest.raises(LookupError):
        read_site(write(tmp_path, files))


@pytest.mark.parametrize(
    ("config", "cause"),
    [("title = ", "hugo.toml does not parse"), ("ignoreFiles = ['(']", "cannot be used")],
)
def test_a_broken_config_names_its_fault(tmp_path, config, cause):
    with pytest.raises(ConfigError, match=cause):
        read_page(tmp_path, "Some words.", config)


def test_a_shortcode_that_needs_hugo_is_marked(tmp_path):
    body = "Before.\n\n{{< ports >}}\n\n{{< absent >}}\n\n{{< param absent >}}"
    document = read_page(tmp_path, body, ports="{{ range site.Data.ports }}{{ . }}{{ end }}")
    assert document.text.split("\n\n") == [
        "Before.",
        "[unread: the shortcode ports]",
        "[unread: the shortcode absent]",
        "[unread: the parameter absent]",
    ]


@pytest.mark.parametrize(
    ("template", "is_shown"),
    [
        ("{{ if site.Data.build.staff }}{{ .Inner }}{{ end }}", False),
        ("{{ $on := index .Site.Data.flags 0 }}{{ with $on }}{{ $.Inner }}{{ end }}", False),
        ("{{ range site.Params.audiences }}{{ $.Inner }}{{ end }}", False),
        ("{{ if site.Data.wide }}<b>{{ .Inner }}</b>{{ else }}{{ .Inner }}{{ end }}", True),
        ("{{ if site.Data.icons }}!{{ end }}{{ with .Inner }}{{ . }}{{ end }}", True),
    ],
)
def test_text_under_a_condition_that_cannot_be_decided_is_not_shown(tmp_path, template, is_shown):
    text = read_page(tmp_path, "Open. {{< box >}}The safe code.{{< /box >}}", box=template).text
    assert ("The safe code." in text) == is_shown
    assert ("[unread: text that the shortcode box may hide]" in text) != is_shown


def test_the_shortcodes_of_a_theme_that_is_elsewhere_show_their_text(tmp_path):
    body = """{{% alert title="Tides" %}}
Mind the **current**.
{{% /alert %}}

{{< tabpane >}}
  {{< tab header="Go" lang="go" >}}
    # no heading
  {{< /tab >}}
{{< /tabpane >}}

{{% conditional-text include-if="staff" %}}A hidden remark.{{% /conditional-text %}}

Press {{< icon "gear" >}} {{< badge text="Beta" >}}."""
    document = read_page(tmp_path, body)
    assert "Tides" in document.text and "> Mind the current." in document.text
    assert "Go\n\n```go\n# no heading\n```" in document.text
    assert document.text.endswith("Press Beta.")
    assert "hidden" not in document.text and not document.unread


def test_a_shortcode_within_indented_html_leaves_no_code(tmp_path):
    body = "<div>\n    {{< box >}}\n    <p>After.</p>\n</div>"
    config = "markup.goldmark.renderer.unsafe = true"
    assert read_page(tmp_path, body, config, box="<p>Inside.</p>").text == "Inside.\n\nAfter."


@pytest.mark.parametrize("name", ["/.env", "../../outside.txt", "a.md"])
@pytest.mark.parametrize("shortcode", ["readfile", "own"])
def test_an_include_reaches_no_hidden_or_outer_file_nor_itself(tmp_path, shortcode, name):
    write(tmp_path, {"outside.txt": "secret", "site/.env": "secret"})
    body = f'Before. {{{{% {shortcode} "{name}" %}}}}'
    document = read_page(tmp_path / "site", body, own="{{ readFile (.Get 0) }}")
    assert document.text.startswith("Before. [unread: the included file")
    assert "secret" not in document.text


def test_a_shortcode_with_no_end_fails_its_page(tmp_path):
    error = read_page(tmp_path, "{{< note " * 20_000)
    assert error.reason is Reason.UNREADABLE and "has no end" in error.detail


@pytest.mark.parametrize(
    "template",
    [
        "{{ .Inner }}" * 50,
        "{{ $a := .Inner }}" + "{{ $a = print $a $a }}" * 99 + "{{ $a }}{{ range . }}{{ end }}",
    ],
    ids=["repeated", "doubled"],
)
def test_templates_cannot_multiply_text_without_bound(tmp_path, template):
    body = "Before. " + "{{< grow >}}" * 9 + "word " + "{{< /grow >}}" * 9
    result = read_page(tmp_path, body, grow=template)
    assert len(getattr(result, "text", "")) < 100_000


@pytest.mark.slow
@pytest.mark.parametrize("files", [WIDE, MOUNTED, VERSIONED], ids=["wide", "mounted", "versioned"])
def test_a_project_reads_as_hugo_builds_it(tmp_path, files):
    project, built = write(tmp_path / "project", files), tmp_path / "built"
    command = [program("hugo"), "--noBuildLock", "--cacheDir", tmp_path / "cache", "-d", built]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    site = read_site(project)
    found = compare(site, built, share=0)
    assert (found.differences(), found.only_built, found.incomplete) == ({}, [], 0)
    assert not any("hidden" in document.text for document in site.documents.values())
