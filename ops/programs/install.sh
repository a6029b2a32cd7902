#!/bin/sh
# Installs into .programs what the slow tests compare Freshdex with, where Debian's build is
# missing or years old. It needs micromamba and npm.
set -eu
cd "$(dirname "$0")"
here=$PWD
into=$here/../../.programs

for tool in micromamba npm; do
    command -v $tool >/dev/null || { echo "Install $tool: \`make test-full\` needs it." >&2; exit 1; }
done

rm -rf "$into"
micromamba create --quiet --yes --prefix "$into/conda" --override-channels --channel conda-forge \
    --file conda.txt
# An environment of their own, since they hold docutils and markdown-it-py to other versions.
"$1" -m venv "$into/python"
"$into/python/bin/pip" install --quiet --requirement python.txt
mkdir "$into/node"
cp package.json package-lock.json "$into/node"
npm ci --prefix "$into/node" --no-audit --no-fund --loglevel=error
