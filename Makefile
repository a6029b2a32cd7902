# Every target installs what it needs, into .venv. `make` alone lists them.

PYTHON ?= python3
# More than the cores of a small machine, since many tests wait for a server or a deadline.
JOBS ?= 4

BIN := .venv/bin
# Without cached bytecode, every process that a test starts would compile Freshdex again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n $(JOBS) --dist worksteal

.PHONY: help run up test test-full test-lowest lint

help:
	@echo 'make run          ingest an example site, search it, edit a page, sync again'
	@echo 'make run URL=...  ingest and search a page of your own'
	@echo 'make up           start a whole installation under Docker Compose'
	@echo 'make test         the tests, with private Redis and PostgreSQL servers'
	@echo 'make test-full    the slow ones: browser, readers, generators, drills (needs micromamba, npm)'
	@echo 'make test-lowest  the tests, with the lowest versions that pyproject.toml allows (needs uv)'
	@echo 'make lint         ruff, strict mypy and import-linter'

# Through the environment and unexpanded, so that neither make nor the shell reads the URL.
unexport URL
run: export DEMO_URL := $(value URL)
run: .venv/.run
	@$(BIN)/python ops/demo.py $${DEMO_URL:+"$$DEMO_URL"}

up:
	@ops/compose-secrets.sh
	docker compose up --build --detach --wait

test: .venv/.dev
	@ops/system-packages.sh redis-server postgresql git curl tesseract-ocr
	$(PYTEST) -m 'not slow'

test-full: .venv/.dev .programs/.installed
	@ops/system-packages.sh redis-server postgresql git curl tesseract-ocr pgbouncer chromium prometheus \
		postgresql-doc-15 libreoffice-writer libreoffice-calc libreoffice-impress fonts-dejavu-core \
		fonts-liberation jekyll mediawiki php-cli php-sqlite3 openssh-client
	$(PYTEST) -m slow

test-lowest: .venv/.dev
	@ops/system-packages.sh redis-server postgresql git curl tesseract-ocr
	$(BIN)/python -m ops.lowest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) ops/pythons.py
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || ops/system-packages.sh python3-venv
	$(PYTHON) -m venv .venv

# pip takes torch's +cpu build over the plain one, which on Linux brings CUDA, if it can see both.
.venv/.run: pyproject.toml ops/requirements.txt | $(BIN)/pip
	@echo 'Installing into .venv. If pip starts on gigabytes of CUDA that you do not need, set'
	@echo "PIP_EXTRA_INDEX_URL to the CPU index named on PyTorch's install page and start again."
	$(BIN)/pip install -r ops/requirements.txt -e .
	@touch $@

.venv/.dev: ops/requirements-dev.txt .venv/.run
	$(BIN)/pip install --quiet -r ops/requirements.txt -r ops/requirements-dev.txt
	@touch $@

.programs/.installed: $(wildcard ops/programs/*) | $(BIN)/pip
	ops/programs/install.sh $(abspath $(BIN))/python
	@touch $@
