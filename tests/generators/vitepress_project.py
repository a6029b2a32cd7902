"""A small and wide VitePress project. Text that its site does not show says UNSHOWN."""

PROJECT = {
    "package.json": '{"type": "module", "private": true}',
    ".vitepress/config.mts": """\
import {defineConfig} from 'vitepress'
import {locales} from './locales'

export default defineConfig({
  title: 'Kiln',
  base: '/kiln/',
  srcDir: './src',
  srcExclude: ['**/parts/**', 'TODO.md'],
  ignoreDeadLinks: true,
  sitemap: {hostname: 'https://docs.example.com/kiln/'},
  rewrites: {
    'packages/:name/docs/:rest*': ':name/:rest*',
    'old/setup.md': 'install.md',
  },
  locales,
})
""",
    ".vitepress/locales.ts": (
        "export const locales = {root: {label: 'English', lang: 'en-GB'},"
        " fr: {label: 'Français', lang: 'fr-FR'}}\n"
    ),
    "README.md": "# Building the site\n\nUNSHOWN notes for those who build it.\n",
    "examples/fire.js": """\
const key = 'UNSHOWN outside the region'
function fire() {
  // #region ramp
  const ramp = { rate: 60 }
  // #region inner
  hold(ramp)
  // #endregion inner
  // #endregion ramp
}
""",
    "src/snippets/cool.py": "def cool(kiln):\n    return '{{ slowly }}'\n",
    "src/index.md": """\
---
layout: home
hero:
  name: Kiln
  text: Firings on time
  tagline: For small studios
features:
  - title: Ramps
    details: Smooth to one degree.
---
""",
    "src/guide/index.md": """\
---
cone: 6
maker: {name: Ada}
---
<script setup>
const hours = 8
const remark = 'UNSHOWN script'
</script>

# The guide

[[toc]]

Fire to cone {{ $frontmatter.cone }} for {{ hours }} hours, says {{ $frontmatter.maker.name }}.
See [firing](./firing), [its ramp](firing.md#ramp), [installing](/install) and [French](/fr/).

## What's `new` in 2.4?

Write `{{ hours }}` or <span v-pre>{{ minutes }}</span> in a page.

## 3 steps

::: warning Mind the lid
It stays hot.
:::

::: details Why so slow?
Clay cracks.
:::

::: v-pre
Here {{ nothing }} is filled in.
:::

## Größe & Gewicht <Badge type="tip" text="beta" />

It weighs forty kilograms.

## Options

The first list.

## Options

The second list.

## Cooling down {#cool}

Leave the door shut.

## snake_case :tada: names

Underscores become hyphens.

<style>
.unshown { content: 'UNSHOWN style'; }
</style>
""",
    "src/guide/firing.md": """\
# Firing

<!--@include: ./parts/load.md-->

## Ramp

<<< @/../examples/fire.js#ramp{1}

::: code-group

<<< ../snippets/cool.py{python} [Cooling]

```sh [Shell]
kiln fire {{ cone }} # [!code highlight]
```

:::

<!--@include: @/guide/parts/steps.md{3,4}-->

<!--@include: ./parts/steps.md#last-->

```md
<!--@include: ./parts/deep/shelf.md-->
<<< @/snippets/cool.py
```
""",
    "src/guide/parts/load.md": (
        "---\nnote: UNSHOWN front matter\n---\n## Loading\n\nLoad evenly.\n\n"
        "<!--@include: ./deep/shelf.md-->\n"
    ),
    "src/guide/parts/deep/shelf.md": "Wash each shelf.\n",
    "src/guide/parts/steps.md": (
        "UNSHOWN first line.\n\nShut the lid.\nPress start.\n\nUNSHOWN line.\n\n"
        "<!-- #region last -->\nWait a day.\n<!-- #endregion last -->\n"
    ),
    "src/guide/README.md": "# Read me\n\nThis is no index.\n",
    "src/guide/Hot Surfaces.md": "---\ndraft: true\n---\n# Hot\n\nVitePress has no drafts.\n",
    "src/packages/glaze/docs/index.md": "# Glaze\n\nSee [mixing](./recipes/mixing.md).\n",
    "src/packages/glaze/docs/recipes/mixing.md": "# Mixing\n\nSee [the guide](../../guide/).\n",
    "src/old/setup.md": "# Install\n\nPlug it in.\n",
    "src/fr/index.md": "# Bienvenue\n\n## Four électrique\n\nKiln planifie les cuissons.\n",
    "src/TODO.md": "# To do\n\nUNSHOWN plans.\n",
}
