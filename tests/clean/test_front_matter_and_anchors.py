"""Markdown with no generator: what its front matter withholds, and its headings' anchors."""

import pytest

from freshdex.clean import clean
from freshdex.clean.formats import generated_type
from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings


def cleaned(text):
    url = "https://example.com/a.md"
    return clean(text.encode(), content_type="text/markdown", url=url, settings=CleanSettings())


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\n# for the editors\ndraft: true\n---",
        '+++\n# for the editors\n"draft" = true\n+++',
        '{\n  "title": "Plans",\n  "draft": true\n}',
        '---\n{"published": false}\n---',
        "---\npublishDate: 2999-01-01\n---",
        "---\nexpiryDate: 2001-01-01T00:00:00Z\n---",
    ],
)
def test_front_matter_of_any_syntax_can_withhold_its_page(front_matter):
    with pytest.raises(PageError) as raised:
        cleaned(f"{front_matter}\n# Plans\n")
    assert raised.value.reason == Reason.UNPUBLISHED


def test_json_that_opens_a_page_is_front_matter_only_if_it_has_a_usual_key():
    assert cleaned('{"title": "Plans"}\n\nText').metadata.title == "Plans"
    assert cleaned('{"port": 80}\n\nText').text == '{"port": 80}\n\nText'


def test_a_generators_note_need_not_be_closed():
    kind, settings = generated_type("text/markdown", "docusaurus"), CleanSettings()
    page = clean(b":::tip Sum\n\nText", content_type=kind, url="https://a.test/", settings=settings)
    assert ":::" not in page.text
    assert "Tip: Sum" in page.text


def test_each_heading_has_the_anchor_that_github_gives_it():
    anchors = {
        "Set up": "set-up",
        "Set *up*": "set-up-1",
        "Set up 1": "set-up-1-1",
        "`__init__()` & [friends](x.md)!": "__init__--friends",
        "🌊 Über हिंदी": "-über-हिंदी",
        "Named {#__own__}": "__own__",
    }
    document = cleaned("\n".join(f"## {heading}" for heading in anchors))
    assert [block.anchor for block in document.blocks] == list(anchors.values())
