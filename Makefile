# docs/development.md describes these targets.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
APT := sh tools/apt_install.sh
INSTALLED := $(VENV)/installed
WITH_LLAMA := $(VENV)/installed-llama
DEVELOPING := $(VENV)/installed-dev

.PHONY: run test deep lint setup
.DELETE_ON_ERROR:

run: setup
	model=$$($(BIN)/python tools/fetch_model.py smollm2-135m-q4_k_m) && \
		$(BIN)/ggml-gpu run "$$model" -p "Why is the sky blue?" -n 24 && \
		$(BIN)/ggml-gpu verify "$$model"

# What is slow to make is made first, so that pytest's workers do not wait on each other.
test: setup $(DEVELOPING)
	@command -v git >/dev/null || $(APT) git
	@$(BIN)/python -c 'from ggml_gpu.backend.launch import libpython; libpython()' 2>/dev/null || $(APT) libpython3-dev
	$(BIN)/python tools/build_oracles.py
	$(BIN)/python tools/fetch_model.py
	-$(BIN)/ggml-gpu doctor
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -rfEs \
		-o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true $(ARGS)

# Hours without a GPU.
deep: setup
	$(BIN)/python -m tools.conformance --to docs/supported.md $(ARGS)

lint: $(DEVELOPING)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(WITH_LLAMA)
	@$(BIN)/python -c 'from ggml_gpu.runtime.adapters import adapters; raise SystemExit(not adapters())' \
		|| $(APT) libvulkan1 mesa-vulkan-drivers

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(APT) python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --python $(BIN)/python --editable .
	touch $@

$(WITH_LLAMA): $(INSTALLED)
	@command -v g++ >/dev/null || $(APT) g++
	$(BIN)/python tools/install_llama.py
	touch $@

$(DEVELOPING): $(INSTALLED)
	$(BIN)/uv pip install --python $(BIN)/python --group dev
	touch $@
