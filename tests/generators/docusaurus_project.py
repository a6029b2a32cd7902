"""A small and wide Docusaurus project. Text that its site does not show says UNSHOWN."""

FRENCH = "i18n/fr/docusaurus-plugin-content-docs"

PROJECT = {
    "package.json": '{"name": "kiln", "version": "2.4.0", "private": true}',
    "docusaurus.config.ts": """\
import type {Config} from '@docusaurus/types';
import shared from './shared';

const name = 'kiln';
const config: Config = {
  ...shared,
  title: 'Kiln',
  baseUrl: `/${name}/`,
  onBrokenLinks: 'ignore',
  onBrokenAnchors: 'ignore',
  future: {faster: {swcJsLoader: true, rspackBundler: true, mdxCrossCompilerCache: true}},
  i18n: {defaultLocale: 'en', locales: ['en', 'fr']},
  presets: [
    ['classic', {
      docs: {routeBasePath: 'manual', lastVersion: '2.0', versions: {'1.0': {path: 'old'}}},
      blog: {onUntruncatedBlogPosts: 'ignore', feedOptions: {type: null}},
    }],
  ],
  plugins: [
    ['@docusaurus/plugin-content-docs', {
      id: 'team', path: 'handbook', routeBasePath: '/team/', exclude: ['private/**'],
      numberPrefixParser: false,
    }],
  ],
} satisfies Config;

export default config;
""",
    "shared.js": "module.exports = {url: 'https://docs.example.com'};\n",
    # A stand-in for the package raw-loader, which Docusaurus does not bring.
    "node_modules/raw-loader/index.js": (
        "module.exports = (text) => `export default ${JSON.stringify(text)}`;\n"
    ),
    "versions.json": '["2.0", "1.0"]',
    "README.md": "# Building the site\n\nUNSHOWN notes for those who build it.\n",
    "examples/fire.py": "def fire(kiln):\n    return kiln.heat({'cone': 6})\n",
    "docs/intro.md": """\
---
slug: /
---
# Welcome

Kiln schedules firings. See [the first firing](./01-guides/02-first-firing.md#warm-up),
[glazes](reference/glazes.mdx) and [the guides](/01-guides/index.md).

## Welcome

A heading that repeats the title.

## What's `new` in **2.4**?

Ramps are smoother.

## Options

The first list of options.

## Options

The second list of options.

## Cooling down {#cool}

Leave the door shut.

## Venting {/* #air */}

Open the damper.

## Größe & Gewicht 🔥

It weighs forty kilograms.

## snake_case and [a link](https://example.com)

Names keep their underscores.
""",
    "docs/01-guides/index.md": "# Guides\n\nEvery guide assumes an electric kiln.\n",
    "docs/01-guides/02-first-firing.md": """\
---
title: The first firing
---
Load the shelves evenly.

## Warm up

:::tip[Tip]

Hold at ninety degrees.

:::

```js title="ramp.js"
import Ramp from './_ramp.mdx';
const ramp = <Ramp rate={props.rate} />;
```

Write `{frontMatter.title}` to show the title, and \\{braces\\} with backslashes.
""",
    "docs/01-guides/03-renamed.md": "---\nid: bisque\n---\n# Bisque\n\nBisque comes first.\n",
    "docs/01-guides/04-up.md": "---\nslug: ../raku\n---\n# Raku\n\nRaku cools in sawdust.\n",
    "docs/01-guides/05-kept.md": (
        "---\nparse_number_prefixes: false\n---\n# Kept\n\nIts numbers stay.\n"
    ),
    "docs/01-guides/2024-11-notes.md": "# Notes\n\nA date is no prefix.\n",
    "docs/Safety/safety.md": "# Safety\n\nWear gloves at the door.\n",
    "docs/Safety/Hot Surfaces.md": "# Hot surfaces\n\nThe lid stays hot for hours.\n",
    "docs/reference/README.md": "---\nid: ignored\n---\n# Reference\n\nTables of cones.\n",
    "docs/reference/glazes.mdx": """\
---
title: Glazes
cone: 6
makers: [Ada, Bo]
---
import Tabs from '@theme/Tabs';
import TabItem from '@theme/TabItem';
import CodeBlock from '@theme/CodeBlock';
import Warning from '../_partials/warning.mdx';
import Mixing, {ratio} from '@site/docs/reference/_mixing.mdx';
import fire from '!!raw-loader!../../examples/fire.py';
import manifest from '@site/package.json';

export const hours = 8;
export const shelf = {
  name: 'top',

  depth: 40,
};

These glazes mature at cone {frontMatter.cone} in {hours} hours, says {frontMatter.makers[1]}.
Version {manifest.version} uses the {shelf.name} shelf, at a ratio of {ratio}.

{/* UNSHOWN remark */}

<!-- UNSHOWN comment, with <Warning /> in it -->

## Cone {frontMatter.cone} recipes

<Warning material="lead" level={3} />

## Mixing

<Tabs>
  <TabItem value="wet" label="Wet">
    <Mixing tool="a whisk">Sieve it **twice**.</Mixing>
  </TabItem>
</Tabs>

<CodeBlock language="python" title="fire.py">{fire}</CodeBlock>

```mdx-code-block
<CodeBlock language="sh">
  {`kiln fire --cone ${frontMatter.cone}`}
</CodeBlock>
```

<head>
  <noscript>UNSHOWN in the head</noscript>
</head>
""",
    "docs/reference/_mixing.mdx": """\
export const ratio = '3:1';

### Mixing

Stir with {props.tool}.

{props.children}

{props.extra ? 'UNSHOWN extra' : 'Nothing else is needed.'}
""",
    "docs/_partials/warning.mdx": (
        "Never fire {props.material} above level {props.level}: [why](../Safety/safety.md).\n"
    ),
    "docs/draft.md": "---\ndraft: true\n---\n# Draft\n\nUNSHOWN draft.\n",
    "docs/unlisted.md": "---\nunlisted: true\n---\n# Unlisted\n\nUNSHOWN to those who search.\n",
    "docs/odd.md": "---\npublished: false\n---\n# Odd\n\nDocusaurus knows no such field.\n",
    "docs/__tests__/case.md": "# Case\n\nUNSHOWN test.\n",
    "versioned_docs/version-2.0/intro.md": "# Welcome\n\nKiln two schedules firings.\n",
    "versioned_docs/version-1.0/intro.md": "# Welcome\n\nKiln one schedules firings.\n",
    "versioned_docs/version-0.9/intro.md": "# Welcome\n\nUNSHOWN retired version.\n",
    f"{FRENCH}/current/01-guides/index.md": (
        "# Les guides\n\n## Four électrique\n\nVoir [la sécurité](Safety/safety.md).\n"
    ),
    f"{FRENCH}/current/orphan.md": "# Orphelin\n\nUNSHOWN, as it has no original.\n",
    f"{FRENCH}/version-2.0/intro.md": "# Bienvenue\n\nKiln deux planifie les cuissons.\n",
    "i18n/de/docusaurus-plugin-content-docs/current/intro.md": "# Hallo\n\nUNSHOWN locale.\n",
    "i18n/fr/docusaurus-plugin-content-docs-team/current/1-rota.md": "# Tours\n\nÀ chacun.\n",
    "handbook/1-rota.md": "# Rota\n\nEveryone unloads once a month.\n",
    "handbook/_shown.md": "# Shown\n\nA stated exclude replaces the default one.\n",
    "handbook/private/pay.md": "# Pay\n\nUNSHOWN pay.\n",
    "blog/2024-03-05-spring-sale.md": "# Spring sale\n\nShelves are cheap.\n\n<!-- truncate -->\n",
    "blog/news/2024-04-01-open-day/index.md": "# Open day\n\nCome and see.\n",
    "blog/2024-05-01-x.md": "---\nslug: hello\ntitle: Hello\n---\nA post with a slug.\n",
    "blog/undated.md": "---\ndate: 2999-01-01\n---\n# Undated\n\nA future post is built.\n",
    "blog/2024-06-01-soon.md": "---\ndraft: true\n---\n# Soon\n\nUNSHOWN post.\n",
    "src/pages/index.md": "# Kiln\n\nThe home page.\n",
    "src/pages/about/01-us.mdx": "# About us\n\nWe are potters.\n",
    "src/pages/_aside.md": "UNSHOWN aside.\n",
}
