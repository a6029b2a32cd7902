"""Jekyll's config, permalinks, unpublished files, Liquid and kramdown."""

import os
import subprocess

import pytest

from freshdex.reasons import Reason
from ops.bench_sites import compare, read_site
from tests.generators.hugo_projects import page
from tests.generators.jekyll_projects import BASE, CONFIG, PLAIN, WIDE
from tests.support.files import write


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return read_site(write(tmp_path_factory.mktemp("jekyll"), WIDE))


def addresses(site):
    return {url.removeprefix(BASE) for url in site.documents}


def read_page(folder, body, files=()):
    site = read_site(write(folder, {"_config.yml": CONFIG, "a.md": page(body), **dict(files)}))
    return site.documents.get(f"{BASE}a.html") or site.left_out["a.md"]


def test_addresses_follow_permalinks_collections_and_dates(wide):
    assert addresses(wide) == {
        *("", "about/team/", "docs/", "docs/depths.txt"),
        *("docs/text/", "docs/literal/", "docs/unfinished/", "docs/%C3%9Cber%20uns/"),
        *("guides/Set%20Up/", "guides/deep/index/", "guides/later/north/ready/"),
        *("p/brass-dial.html", "news/2024/03/05/Spring-Tides/"),
        *("2024/04/01/late/", "2024/04/04/zoneless/", "2024/04/08/odd/"),
        "log/north%20sea/2024/05/06/calm-seas!/",
    }
    assert wide.attributes[BASE].language == "en"
    assert wide.attributes[f"{BASE}docs/%C3%9Cber%20uns/"].language == "de"


def test_unpublished_files_are_left_out_with_their_reasons(wide):
    assert not any("hidden" in document.text for document in wide.documents.values())
    assert {error.reason for error in wide.left_out.values()} == {Reason.UNPUBLISHED}
    for path, words in {
        "README.md": "no front matter",
        "_answers/why.md": "`output: true`",
        "_drafts/idea.md": "_drafts",
        "_guides/later/plan.md": "`published: false`",
        "_posts/2999-01-01-future.md": "2999-01-01",
        "_posts/undated.md": "begin with its date",
        "notes/keys.md": "`exclude`",
    }.items():
        assert words in wide.left_out[path].detail


def test_liquid_gives_its_text_and_links(wide):
    document = wide.documents[f"{BASE}docs/text/"]
    assert not document.unread
    for text in (
        "The gauge at Dover runs TIDEWATCH Heron.",
        "An open remark.",
        "Mind the northern current.",
        "Wear them at Dover.",
        "| Ayr | 7 metres |\n| Wick | 5 metres |",
        "### Why\n\nBecause of the moon.",
        "```ruby\ndef level\n\n  depth < limit\nend\n```",
        "{% include note.html %} and {{ page.title }} stay.\n{: .kept }",
        "{: .shown } right after a box",
    ):
        assert text in document.text
    links = {link.url.removeprefix(BASE) for link in document.links}
    assert links == {"guides/Set%20Up/#wiring", "news/2024/03/05/Spring-Tides/", "about/team/", ""}


def test_headings_have_kramdowns_anchors(wide):
    anchors = {block.anchor for block in wide.documents[f"{BASE}docs/text/"].blocks}
    assert anchors >= {"über-gauge---read--friends", "notes", "notes-1", "ebb--flow-now"}
    assert anchors >= {"by_hand", "from-below", "from-above", "boots", "in-a-box"}


def test_the_source_and_the_collections_may_have_folders_of_their_own(tmp_path):
    site = read_site(write(tmp_path, PLAIN))
    expected = {"", "docs/setup.html", "bare", "guides/dial.html", "2024/03/05/spring.html"}
    assert addresses(site) == expected


@pytest.mark.parametrize(
    "evidence",
    [{"Gemfile": 'gem "github-pages"'}, {"_config.yml": CONFIG + "remote_theme: some/theme"}],
)
def test_github_pages_needs_no_front_matter(tmp_path, evidence):
    files = {
        "_config.yml": CONFIG,
        "README.md": "See [the guide](guide/setup.md).",
        "CONTRIBUTING.md": "For contributors.",
        "guide/README.md": "The guide.",
        "guide/setup.md": "Setting up.",
        "about.md": page("About us."),
    }
    site = read_site(write(tmp_path, files | evidence))
    assert addresses(site) == {"", "guide/", "guide/setup.html", "about.html"}
    assert [link.url for link in site.documents[BASE].links] == [f"{BASE}guide/setup.html"]


def test_the_base_path_is_not_doubled_before_a_link(tmp_path):
    document = read_page(tmp_path, "[B]({{ site.baseurl }}{% link b.md %})", {"b.md": page("B.")})
    assert [link.url for link in document.links] == [f"{BASE}b.html"]


@pytest.mark.parametrize("files", [{"_toc.yml": "root: a"}, {"_config.yml": "public_dir: public"}])
def test_jupyter_book_and_hexo_are_not_taken_for_jekyll(tmp_path, files):
    with pytest.raises(LookupError):
        read_page(tmp_path, "Some words.", files)


@pytest.mark.parametrize(
    ("liquid", "what"),
    [
        ("{% gist 123 %}", "the Liquid tag gist"),
        ("{{ page.url | of_a_plugin }}", "the Liquid variable page.url"),
        ("{{ site.time }}", "the Liquid variable site.time"),
        ("{{ site.data.broken.name }}", "the Liquid variable site.data.broken.name"),
        ("{% if site.github.private %}secret{% endif %}", "the Liquid tag if"),
        ("{% if a ~ b %}{% if c %}{% endif %}secret{% endif %}", "the Liquid tag if"),
        ("{% include of_a_theme.html %}", "the included file _includes/of_a_theme.html"),
        ("{% include_relative .env %}", "the included file .env"),
        ("{% include_relative a.md %}", "the included file a.md"),
        ("{% include ../../outside.txt %}", "the included file ../outside.txt"),
    ],
)
def test_what_cannot_be_resolved_leaves_only_a_mark(tmp_path, liquid, what):
    write(tmp_path, {"outside.txt": "secret"})
    files = {".env": "secret", "_data/broken.yml": "name: ["}
    document = read_page(tmp_path / "site", f"Before {liquid} after.", files)
    assert document.text == f"Before [unread: {what}] after."


def test_a_plugins_block_shows_its_text_and_one_mark(tmp_path):
    document = read_page(tmp_path, "{% note %}Mind the current.{% endnote %}")
    assert document.text == "[unread: the Liquid tag note]Mind the current."


@pytest.mark.parametrize("name", ["if", "capture", "ifchanged", "highlight"])
def test_blocks_that_are_never_closed_are_parsed_once(tmp_path, name):
    document = read_page(tmp_path, "Before. " + f"{{% {name} a %}}" * 200)
    assert document.text == f"Before. [unread: the Liquid tag {name}]"


@pytest.mark.parametrize("liquid", ["{{ a ", "{% raw %}"])
def test_liquid_with_no_end_fails_its_page(tmp_path, liquid):
    error = read_page(tmp_path, liquid * 20_000)
    assert error.reason is Reason.UNREADABLE and "has no end" in error.detail


@pytest.mark.parametrize(
    "liquid",
    [
        "{% for a in (1..999999999) %}{% endfor %}",
        "{{ (1..999999999) | join }}",
        "{% assign a = 'x' %}{% for b in (1..99) %}{% assign a = a | append: a %}{% endfor %}",
        "{% assign a = 11 %}{% for b in (1..9) %}{% assign a = a | replace: 1, a %}{% endfor %}",
        "{% assign a = 9 %}{% for b in (1..99) %}{% assign a = a | times: a %}{% endfor %}",
        "{% for b in (1..99) %}{% capture a %}x{{ a }}{{ a }}{% endcapture %}{% endfor %}",
    ],
)
def test_liquid_cannot_work_without_bound(tmp_path, liquid):
    assert read_page(tmp_path, liquid).reason is Reason.TOO_COMPLEX


@pytest.mark.slow
@pytest.mark.parametrize("files", [WIDE, PLAIN], ids=["wide", "plain"])
def test_a_project_reads_as_jekyll_builds_it(tmp_path, files):
    project, built = write(tmp_path / "project", files), tmp_path / "built"
    environment = os.environ | {"JEKYLL_ENV": "production", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
    command = ["jekyll", "build", "--disable-disk-cache", "-d", built]
    subprocess.run(command, cwd=project, env=environment, check=True, capture_output=True)
    site = read_site(project)
    found = compare(site, built, share=0)
    assert (found.differences(), found.only_built, found.incomplete) == ({}, [], 0)
    assert not any("hidden" in document.text for document in site.documents.values())
