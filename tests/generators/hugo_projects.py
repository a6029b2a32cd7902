"""Small Hugo projects. Text that a built site must not show has the word "hidden"."""

BASE = "https://tides.example.com/manual/"
CONFIG = f'baseURL = "{BASE}"\ndisableKinds = ["taxonomy", "term", "rss", "sitemap"]\n'
_LAYOUT = (
    '<html lang="{{ .Lang }}"><head><title>{{ .Title }}</title></head>'
    "<body><main>{{ .Content }}</main></body></html>"
)
LAYOUTS = {"layouts/all.html": _LAYOUT}


def page(words, *fields):
    return "\n".join(["---", *fields, "---", f"{words}\n"])


_TEXT = """---
title: Reading a gauge
params: {station: Dover}
---
The gauge at {{< param station >}} has firmware {{% param "release.name" %}}.
See [setting up]({{< ref "Set Up.md#wiring" >}}), [the bundle]({{% relref "/docs/bundle" %}}),
[the news]({{< relref "spring" >}}) and [German]({{< ref path="text.md" lang="de" >}}).
A hook resolves [this file](bundle/index.md), and a browser [this address](../renamed/).

## Über `gauge.read()` & *friends*!

Once.

## Notes

Twice.

## Notes

Thrice.

## Ebb -- flow {#by_hand}

Named.

## Ebb -- "flow" [chart](https://example.org/) ...

Signs.

## [Of `ropes` too](https://example.org/) and **a *b* c** at https://example.org/ ![sea](/s.png)

Parts.

## ?!

Empty.

Underlined
----------

<div class="banner">
A hidden banner.
</div>

Press <kbd>Enter</kbd> now.
{.wide}

{{< highlight go "linenos=false" >}}
func level() int { return depth }
{{< /highlight >}}

{{< figure src="/chart.png" alt="A chart" caption="Heights through *March*" >}}

{{< details summary="Spring tides" >}}
They follow the **moon**.
{{< /details >}}

{{< note >}}
Mind the {{< product >}} current.

## Notes

- Wear boots.
{{< /note >}}

{{% steps %}}
## Calibrate

Turn the dial.
{{% /steps %}}

{{< audience "staff" >}}A hidden remark.{{< /audience >}}
{{< audience "public" >}}An open remark.{{< /audience >}}
{{< comment >}}A hidden comment.{{< /comment >}}

1. Copy this:

   ```toml
   {{< snippet "examples/limits.toml" >}}
   ```

{{% include "/parts/warning" %}}

{{< readfile file="licence.txt" >}}

```text
{{</* note */>}} and {{%/* steps */%}} stay, like {{ .Title }}.
```
"""

WIDE = LAYOUTS | {
    "hugo.toml": CONFIG
    + """defaultContentLanguage = "en"
ignoreFiles = ['\\.old\\.md$']
disableLanguages = ["fr"]
theme = "plain"
[languages.en]
weight = 1
[languages.de]
weight = 2
[languages.fr]
weight = 3
[markup.goldmark.parser.attribute]
block = true
[permalinks]
news = "/:year/:month/:slug/"
[[cascade]]
draft = true
[cascade.target]
path = "/docs/{later,never}/**"
""",
    "config/_default/params.yaml": "Product: Tidewatch\naudience: public\nrelease: {name: Heron}\n",
    "layouts/_shortcodes/product.html": '{{ partial "name.html" (dict "Of" "name") }}',
    "layouts/_partials/name.html": '{{- if eq .Of "name" }}{{ site.Params.product }}{{ end -}}\n',
    "layouts/_shortcodes/comment.html": "{{ if .Inner }}{{ end }}",
    "layouts/_shortcodes/steps.md": "{{ .Inner }}",
    "layouts/_shortcodes/snippet.html": "{{ readFile (.Get 0) | chomp | safeHTML }}",
    "layouts/_shortcodes/audience.html": (
        "{{/* Only for one audience. */}}\n"
        "{{ if eq (.Get 0) .Site.Params.audience }}{{ .Inner }}{{ end }}"
    ),
    "themes/plain/layouts/shortcodes/note.html": """{{ $kind := .Get 0 | default "Caution" }}
<div class="note">

    <p>{{ $kind }}</p>
    {{ .Inner | markdownify }}
</div>
""",
    "themes/plain/layouts/shortcodes/include.html": (
        "{{ with site.GetPage (.Get 0) }}{{ .RenderShortcodes }}{{ end }}"
    ),
    "themes/plain/layouts/shortcodes/readfile.html": (
        '{{ path.Join .Page.File.Dir (.Get "file") | os.ReadFile | .Page.RenderString }}'
    ),
    "examples/limits.toml": "[limits]\nhighest = 9\n",
    "README.md": "# A hidden word to contributors\n",
    "archetypes/default.md": page("A hidden archetype."),
    "content/_index.md": page("Welcome aboard.", "title: Tides"),
    "content/_index.de.md": page("Willkommen an Bord."),
    "content/docs/_index.md": page("All the documents.", "slug: ignored"),
    "content/docs/_index.de.md": page("Alle Dokumente."),
    "content/docs/text.md": _TEXT,
    "content/docs/text.de.md": page("Den Pegel ablesen.", "slug: pegel"),
    "content/docs/text.fr.md": page("A hidden translation."),
    "content/docs/licence.txt": "Free for sailors.\n",
    "content/docs/Set Up.md": '+++\ntitle = "Setting up"\n+++\n## Wiring\n\nRed to red.\n',
    "content/docs/json.md": '{\n"slug": "Renamed"\n}\n\nFront matter in braces.\n',
    "content/docs/v1.2 (C++ & Ünï).md": "No front matter.\n",
    "content/docs/moved.md": page("Moved far away.", "url: /Elsewhere/Deep"),
    "content/docs/moved.de.md": page("Weit weg.", "url: anderswo/seite.html"),
    "content/docs/bundle/index.md": page("A leaf bundle.", "slug: leaf"),
    "content/docs/bundle/part.md": page("A hidden resource."),
    "content/docs/bundle/files/Depths.txt": "Soundings of the harbour.\n",
    "content/docs/draft/index.md": page("A hidden draft.", "Draft: true"),
    "content/docs/draft/plans.txt": "Some hidden plans.\n",
    "content/docs/future.md": page("A hidden future.", "date: 2999-01-01"),
    "content/docs/early.md": page("Out early.", "date: 2999-01-01", "publishDate: 2020-01-01"),
    "content/docs/expired.md": page("A hidden past.", "expiryDate: 2020-01-01T10:00:00+02:00"),
    "content/docs/linked.md": page("A hidden link.", "build: {render: link}"),
    "content/docs/unlisted.md": page("In no list.", "build: {list: never}"),
    "content/docs/headless/index.md": page("A hidden bundle.", "headless: true"),
    "content/docs/text.old.md": page("A hidden copy."),
    "content/docs/later/plan.md": page("A hidden plan."),
    "content/docs/later/ready.md": page("Ready already.", "draft: false"),
    "content/docs/shelved/_index.md": page("A hidden section.", "draft: true"),
    "content/docs/shelved/plans.txt": "Some hidden plans.\n",
    "content/docs/in-words.md": page("A hidden future.", "date: 02 Jan 2999"),
    "content/docs/shelved/child.md": page("Under a draft section."),
    "content/parts/_index.md": page("Some hidden parts.", "cascade: {build: {render: never}}"),
    "content/parts/warning.md": page("## Beware\n\nOf the {{< product >}} buoy."),
    "content/news/_index.md": page("All the news."),
    "content/news/spring.md": page("Spring.", "title: It's Spring, A/B", "date: 2024-03-05"),
}

MOUNTED = LAYOUTS | {
    "config/_default/hugo.yaml": f"""baseURL: {BASE}
disableKinds: [taxonomy, term, rss, sitemap]
defaultContentLanguageInSubdir: true
disablePathToLower: true
removePathAccents: true
uglyURLs: {{guide: true}}
frontmatter: {{date: [":filename", ":default"]}}
markup: {{goldmark: {{renderer: {{unsafe: true}}, parser: {{autoHeadingIDType: github-ascii}}}}}}
permalinks:
  page: {{log: "/:sections[last]/:2006/:monthname/:slugorcontentbasename"}}
  section: {{log: "/journal/:sections[1:]/"}}
module:
  mounts:
    - {{source: text/english, target: content, lang: en, excludeFiles: [private/**]}}
    - {{source: text/brazil, target: content, lang: pt-br}}
    - {{source: CHANGES.md, target: content/guide/changes.md, lang: en}}
""",
    "config/_default/languages.json": '{"en": {"weight": 1}, "pt-BR": {"weight": 2}}',
    "config/production/hugo.toml": "buildFuture = true\n",
    "config/development/hugo.toml": "buildDrafts = true\n",
    "CHANGES.md": "## Añadido más\n\nA new dial.\n",
    "content/stray.md": page("A hidden stray."),
    "text/english/_index.md": page("Welcome aboard."),
    "text/english/guide/_index.md": page("The guide."),
    "text/english/guide/Café Menu.md": page("<div>\nShown in a box.\n</div>", "date: 2999-01-01"),
    "text/english/guide/Bundle/index.md": page("A leaf bundle."),
    "text/english/guide/Bundle/depths.txt": "Soundings of the harbour.\n",
    "text/english/guide/draft.md": page("A hidden draft.", "draft: true"),
    "text/english/private/keys.md": page("Some hidden keys."),
    "text/english/log/_index.md": page("The log."),
    "text/english/log/north/_index.md": page("The northern log."),
    "text/english/log/north/2024-03-05-first-entry.md": page("Calm seas."),
    "text/brazil/_index.md": page("Bem-vindo a bordo."),
}

VERSIONED = LAYOUTS | {
    "hugo.toml": CONFIG
    + """defaultContentVersion = "v2.0.0"
[versions."v1.0.0"]
[versions."v2.0.0"]
[[module.mounts]]
source = "old"
target = "content"
sites.matrix.versions = ["v1.*.*"]
[[module.mounts]]
source = "new"
target = "content"
sites.matrix.versions = ["v2.0.0"]
""",
    "old/_index.md": page("The old home."),
    "old/dial.md": page("Turn the dial left."),
    "new/_index.md": page("The new home."),
    "new/dial.md": page("Turn the dial right."),
}
