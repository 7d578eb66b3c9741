PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Programs that some tests drive. Debian's packages have the same names.
MISSING = $(strip $(foreach program,chromium git praat,$(if $(shell command -v $(program)),,$(program))))

.PHONY: run test programs

run: .venv/ready-to-run
	$(BIN)/python app.py

test: .venv/ready-to-test programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

.venv/ready-to-test: EXTRAS := [dev]
.venv/ready-to-run .venv/ready-to-test: requirements.txt pyproject.toml
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is not on PATH. Install it, or run: make PYTHON=python3.12"; false; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.$(EXTRAS)'
	touch .venv/ready-to-run $@

# Without them their tests are skipped, which CI must not take for a pass.
programs:
	@test -z "$(MISSING)" \
	|| { test "$$(id -u)" = 0 && command -v apt-get >/dev/null && apt-get update -q \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(MISSING); } \
	|| { echo "Not on PATH: $(MISSING). The tests that need them cannot run. On Debian: sudo apt-get install $(MISSING)"; \
	     test -z "$$CI"; }
