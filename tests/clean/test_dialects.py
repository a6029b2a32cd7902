"""What documentation tools add to Markdown."""

import pytest

from tests.clean.support import block_with, cleaned


def read(text):
    return cleaned(text, content_type="text/markdown")


@pytest.mark.parametrize(
    "text",
    [
        '!!! warning "Wet rims"\n\n    Brake *early*.\n',
        '???+ warning "Wet rims"\n    Brake early.\n',
        ":::warning[Wet rims]\nBrake early.\n:::\n",
        "::: warning Wet rims\nBrake early.\n:::\n",
        "/// warning | Wet rims\nBrake early.\n///\n",
        '::: {.callout-warning title="Wet rims"}\nBrake early.\n:::\n',
        "```{warning} Wet rims\nBrake early.\n```\n",
        '{% hint style="warning" title="Wet rims" %}\nBrake early.\n{% endhint %}\n',
        '{% callout type="warning" title="Wet rims" %}\nBrake early.\n{% /callout %}\n',
        '{{< alert color="warning" title="Wet rims" >}}\nBrake early.\n{{< /alert >}}\n',
        '<Warning title="Wet rims">Brake early.</Warning>\n',
        '<Callout\n  type="warning"\n  icon={<Rain />}\n  title={"Wet rims"}\n>\n'
        "      Brake early.\n</Callout>\n",
    ],
)
def test_note_keeps_its_kind_and_title(text):
    assert read(f"{text}\nAfter.").text == "> Warning: Wet rims\n> Brake early.\n\nAfter."


@pytest.mark.parametrize(
    ("outer", "tab"),
    [
        ("{}", '=== "{0}"\n\n    ```sh\n    {1}\n    ```\n\n'),
        (
            "<Tabs>\n{}</Tabs>",
            '  <TabItem value="x" label="{0}">\n    ```sh\n    {1}\n    ```\n  </TabItem>\n',
        ),
        (
            "{{% tabs %}}\n{}{{% endtabs %}}",
            '{{% tab title="{0}" %}}\n```sh\n{1}\n```\n{{% endtab %}}\n',
        ),
        ("::::{{tab-set}}\n{}::::", ":::{{tab-item}} {0}\n```sh\n{1}\n```\n:::\n"),
    ],
)
def test_tab_keeps_its_label(outer, tab):
    document = read(outer.format(tab.format("Linux", "apt") + tab.format("Mac", "brew")))
    assert document.text == "Linux\n\n```sh\napt\n```\n\nMac\n\n```sh\nbrew\n```"
    assert block_with(document, "brew").terms == ("Mac",)


TEXTS = {
    '<Option id="size" type="int" description="How many." />': "size (int)\n\nHow many.",
    '<ResponseField name="id" type="int" default={4} required>Its key.</ResponseField>': (
        "id (int, required, default 4)\n\nIts key."
    ),
    'import {\n  A,\n} from "./a"\nexport const b = {\n\n  c: 1}\n\nText{/* no */}.': "Text.",
    "{/* one\n\ntwo */}\n{% comment %}\nno\n{% endcomment %}\n{% include a.html %}\nText.": "Text.",
    "{% highlight ruby %}\nputs  1\n{% endhighlight %}": "```ruby\nputs  1\n```",
    "Pay {% if member %}60{% else %}85{% endif %}.": "Pay 60 / 85.",
    '```js title="a.js"\nrun()\n```': "a.js:\n\n```js\nrun()\n```",
    "In 1987[^1].\n\n[^1]: Ibid.": "In 1987[^1].\n\n[^1]: Ibid.",
    "1. Stop.\n\n   :::tip\n   Now.\n   :::\n2. Go.": "1. Stop.\n\n   > Tip\n   > Now.\n\n2. Go.",
    "A\n\n    <Note>\n    !!! note\n    </Note>": "A\n\n```\n<Note>\n!!! note\n</Note>\n```",
}
UNCHANGED = [
    "import duties are due, and export licences too.",
    "Django's {% csrf_token %} tag, or `<Note>` and `{/* this */}`.",
    '```\n:::note\n<Tabs>\nimport a from "a"\n{% raw %}\n:::\n```',
]


@pytest.mark.parametrize(
    ("text", "expected"), [*TEXTS.items(), *zip(UNCHANGED, UNCHANGED, strict=True)]
)
def test_markdown_is_as_its_tool_shows_it(text, expected):
    assert read(text).text == expected
