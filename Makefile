# Each target sets up what it needs in .venv. `make demo ARGS="--frames DIR"` passes options on,
# as does `make test ARGS="-k hub"`.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint setup model

demo: $(VENV)/.hub
	$(BIN)/plotcam demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/.dev

# Rebuilds the bundled wilt model from the frames and soil photos in $PLOTCAM_DATA. Its trunk never
# sees what is left out here, so that tests and benchmarks have something new to show it.
model: $(VENV)/.dev
	$(BIN)/plotcam train bundle "$(PLOTCAM_DATA)/wilt/labels-ten-plots.csv" \
		--unrated "$(PLOTCAM_DATA)/wilt" --ground "$(PLOTCAM_DATA)/soil" \
		--leave-out 7-130 --leave-out 14-198 --leave-out FPWW0180367 \
		--credit "Banerjee et al., NC State University and USDA-ARS, doi:10.5281/zenodo.8256382; \
		soil: Zenkl et al. 2022" --out edge/plotcam/wilt/wilt.onnx $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"plotcam needs Python 3.11 or newer: name one with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.hub: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[hub]'
	touch $@

# picamera2's dependencies build only on a Pi, and the tests need no more than its signatures.
$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps picamera2
	touch $@ $(VENV)/.hub
