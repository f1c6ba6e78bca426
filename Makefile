PYTHON ?= python3
UV_VERSION := 0.14.0
BIN := .venv/bin

.PHONY: install serve test lint

install: .venv/.installed

serve: install
	$(BIN)/scorecast serve $(ARGS)

# The tests start hundreds of processes, which may be unable to cache their own bytecode.
test: install
	$(BIN)/python -m compileall -q app migrations
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==$(UV_VERSION)

# --inexact keeps uv itself, which the lock file does not list.
.venv/.installed: pyproject.toml uv.lock | $(BIN)/uv
	$(BIN)/uv sync --quiet --frozen --inexact --compile-bytecode --python $(BIN)/python
	touch $@
