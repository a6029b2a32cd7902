"""Small Jekyll projects. Text that a built site must not show has the word "hidden"."""

from tests.generators.hugo_projects import page

BASE = "https://tides.example.com/manual/"
CONFIG = "url: https://tides.example.com\nbaseurl: /manual\n"

_TEXT = """---
title: Reading a gauge
station: Dover
---
The gauge at {{ page.station }} runs {{ site.product | upcase }} {{ site.data.release.name }}.
See [setting up]({% link _guides/Set Up.md %}#wiring),
[the news]({% post_url 2024-03-05-Spring-Tides %}),
[the team]({{ "/about/team/" | relative_url }}){:target="_blank"} and [home]({{ site.baseurl }}/).

* A hidden marker
{:toc}

## Über `gauge --read` & *friends*!

Once.
{: .note }

## Notes

Twice.

## Notes
{: .no_toc }

Thrice.

## Ebb -- flow... "now"

Signs.

## Named {#by_hand}

By braces.

## Listed
{: #from-below .wide }

By a list.

{: #from-above }
Underlined
----------

{% comment %}A hidden {{ site.product }} comment.{% endcomment %}
{::comment}
A hidden aside.
{:/comment}

{% if site.audience == "staff" %}A hidden remark.{% else %}An open remark.{% endif %}
{% unless jekyll.environment == "production" %}A hidden warning.{% endunless %}

{% capture advice %}Mind the **northern** current.{% endcapture %}
{% include note.html kind="Caution" text=advice %}

{% include_relative _parts/boots.md %}

<div class="box" markdown="1">
## In a box

Read as *Markdown*.
</div>
```text
{: .shown } right after a box
```

<table>
  {% assign ports = site.data.ports | where: "open", "yes" | sort: "name" %}
  {% for port in ports %}

      <tr><td>{{ port.name }}</td><td>{{ port.depth | plus: 1 }} metres</td></tr>
  {% endfor %}
</table>

{% for answer in site.answers %}
### {{ answer.title }}

{{ answer.content | markdownify }}
{% endfor %}

{% assign recent = site.posts | where_exp: "post", "post.tags contains 'moon'" %}
{% for post in recent -%}
- [{{ post.title }}]({{ post.url | absolute_url }}) of {{ post.date | date: "%B" }}
{% endfor %}

{% highlight ruby %}
def level

  depth < limit
end
{% endhighlight %}

```liquid
{% raw %}{% include note.html %} and {{ page.title }} stay.{% endraw %}
{: .kept }
```

*[HAT]: A hidden abbreviation
"""

WIDE = {
    "_config.yml": CONFIG
    + """product: Tidewatch
audience: public
lang: en-GB
timezone: America/New_York
permalink: pretty
include: [_pages]
exclude: [notes/, "*.old.md"]
collections:
  guides: {output: true}
  parts: {output: true, permalink: "/p/:name:output_ext"}
  answers:
defaults:
  - {scope: {path: ""}, values: {layout: default}}
  - {scope: {path: _guides/later, type: guides}, values: {published: false}}
  - {scope: {path: "_guides/later/*/ready.md"}, values: {published: true}}
""",
    "_layouts/default.html": (
        "<html><head><title>{{ page.title }}</title></head>"
        "<body><main>{{ content }}</main></body></html>"
    ),
    "_includes/note.html": (
        '<div class="note">\n\n    <p>{{ include.kind }}</p>\n'
        "    {{ include.text | markdownify }}\n</div>\n"
    ),
    "_data/release.yml": "name: Heron\n",
    "_data/ports.csv": "name,depth,open\nWick,4,yes\nhidden,1,no\nAyr,6,yes\n",
    "index.md": page("Welcome aboard."),
    "README.md": "# A hidden word to contributors\n",
    "docs/text.md": _TEXT,
    "docs/_parts/boots.md": "## Boots\n\nWear them at {{ page.station }}.\n",
    "docs/index.html": page("<p>All the documents of {{ site.product }}.</p>"),
    "docs/Über uns.markdown": page("Wer wir sind.", "lang: de"),
    "docs/literal.md": page("Shows {{ braces }}.", "render_with_liquid: false"),
    "docs/withdrawn.md": page("A hidden page.", "published: false"),
    "docs/unfinished.md": page("Jekyll ignores the word draft.", "draft: true"),
    "docs/text.old.md": page("A hidden copy."),
    "docs/depths.txt": "Soundings of the harbour.\n",
    "notes/keys.md": page("Some hidden keys."),
    "_guides/later/plan.md": page("A hidden plan."),
    "_guides/later/north/ready.md": page("Ready already."),
    "_pages/team.md": page("The crew.", "permalink: /about/team/"),
    "_guides/Set Up.md": page("## Wiring\n\nRed to red."),
    "_guides/deep/index.md": page("An index in a collection."),
    "_guides/future.md": page("A hidden future.", "date: 2999-01-01"),
    "_parts/Brass_Dial.md": page("A brass dial."),
    "_answers/why.md": page("Because of the *moon*.", "title: Why"),
    "_drafts/idea.md": page("A hidden idea."),
    "_posts/2024-03-05-Spring-Tides.md": page("Spring came.", "tags: moon sea", "category: News"),
    "_posts/2024-04-01-late.md": page("Late at night.", "date: 2024-04-02 01:00:00 +0000"),
    "_posts/2024-04-05-zoneless.md": page("With no zone.", "date: 2024-04-05 01:00:00"),
    "_posts/2024-04-07-odd.md": page("An odd date.", "date: 2024-04-08 18:30:22 2024 -0800"),
    "_posts/2999-01-01-future.md": page("A hidden post.", "tags: moon"),
    "_posts/undated.md": page("A hidden stray."),
    "log/_posts/2024-5-6-calm seas!.md": page("Calm seas.", "categories: [North Sea]"),
}

PLAIN = {
    "_config.yml": CONFIG + "source: site\ncollections_dir: all\nkramdown: {input: kramdown}\n"
    "collections: {guides: {output: true}}\n",
    "README.md": page("A hidden word to contributors."),
    "site/index.md": page("Welcome aboard."),
    "site/docs/setup.md": page("## 2. Über `setup`\n\nFirst.\n\n## 123\n\nSecond."),
    "site/docs/bare.md": page("No ending.", "permalink: /bare"),
    "site/all/_guides/dial.md": page("Turn the dial."),
    "site/all/_posts/2024-03-05-spring.md": "A post needs no front matter.\n",
}
