# The checks that need Docker, which .ci/run does without. As a workflow, this has never been run.
name: Docker

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # An optional repository variable: PyTorch's CPU index saves gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: ${{ vars.PIP_EXTRA_INDEX_URL }}

jobs:
  contract:
    name: The index contract, on a real Qdrant server
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: ops/requirements*.txt
      - run: make .venv/.dev
      - run: ops/compose-secrets.sh && docker compose up --wait qdrant
      - run: . ./.env && FRESHDEX_TEST_QDRANT_API_KEY=$QDRANT_API_KEY .venv/bin/pytest tests/index
        env:
          FRESHDEX_TEST_QDRANT_URL: http://127.0.0.1:6333

  smoke:
    name: The example site, through docker-compose.yml
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    defaults:
      run:
        shell: bash # with pipefail
    env:
      COMPOSE_PROFILES: serve
      FRESHDEX_API_TOKEN: smoke-test-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v5
      - run: ops/compose-secrets.sh && docker compose up --build --wait --scale worker=2
      - name: Serve the example site on the installation's network
        run: |
          docker run --detach --name site --network freshdex_default --entrypoint python \
            --volume "$PWD/ops/example_site:/site:ro" freshdex-worker -m http.server -d /site
          address=$(docker inspect site --format '{{.NetworkSettings.Networks.freshdex_default.IPAddress}}')
          curl --silent --fail --retry 10 --retry-connrefused "http://$address:8000/" > /dev/null
          echo "SITE=http://$address:8000" >> "$GITHUB_ENV"
      - name: Ingest it through the workers
        run: |
          docker compose run --rm -T worker enqueue --crawl "$SITE/" --wait --json |
            jq --exit-status --slurp 'last.pages | .indexed == 5 and .failed == 0'
      - name: Search it over HTTP
        run: |
          curl --silent --fail --header "Authorization: Bearer $FRESHDEX_API_TOKEN" \
            'http://127.0.0.1:8000/v1/search?q=lost+key' |
            jq --exit-status '.hits[0].url | endswith("/membership.html")'
      - run: docker compose run --rm -T worker verify
      - if: failure()
        run: docker compose logs
