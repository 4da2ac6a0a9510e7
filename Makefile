# docs/development.md describes these targets.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: run test deep lint setup
.DELETE_ON_ERROR:

run: setup
	model=$$($(BIN)/python tools/fetch_model.py smollm2-135m-q4_k_m) && \
		$(BIN)/ggml-gpu run "$$model" -p "Why is the sky blue?" -n 24 && \
		$(BIN)/ggml-gpu verify "$$model"

# What is slow to make is made first, so that pytest's workers do not wait on each other.
test: setup
	$(BIN)/python tools/build_oracles.py
	$(BIN)/python tools/fetch_model.py
	-$(BIN)/ggml-gpu doctor
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# Hours without a GPU.
deep: setup
	$(BIN)/python -m tools.conformance --to docs/supported.md $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(INSTALLED)
	@$(BIN)/python -c 'from ggml_gpu.runtime.adapters import adapters; raise SystemExit(not adapters())' \
		|| sh tools/apt_install.sh libvulkan1 mesa-vulkan-drivers

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh tools/apt_install.sh python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	@echo "Installing; the first time, llama-cpp-python takes some minutes to compile."
	CMAKE_ARGS=-DLLAVA_BUILD=OFF $(BIN)/uv pip install --python $(BIN)/python --editable '.[llama]' --group dev
	touch $@
