# `make report DATA=my.csv TEST=test.csv ARGS="--quick"` passes these on.
DATA ?=
TEST ?=
ARGS ?=
# Set CONDA= (empty) to build the environment with pip even where conda is installed.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= $(shell command -v python3)
# With pip, the index of one of PyTorch's own builds: CPU only on Linux, say, or CUDA on Windows.
TORCH_INDEX ?=

BIN := .venv/bin
READY := .venv/.ready
DEV_READY := .venv/.dev-ready
PEERS := .venv-peers
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Through the environment, so that spaces and quotes in a file's name reach the command as they are.
export KIT_DATA := $(value DATA)
export KIT_TEST := $(value TEST)

.PHONY: report lab test lint site refresh bench bench-gpu scale

report: $(READY)
	@$(BIN)/textaug-kit report $${KIT_DATA:+"$$KIT_DATA"} $${KIT_TEST:+--test "$$KIT_TEST"} $(ARGS)

lab: $(READY)
	$(BIN)/jupyter lab notebooks

test: $(DEV_READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A warning, such as one for a broken link, fails the build.
site: $(DEV_READY)
	rm -rf site
	$(BIN)/sphinx-build --conf-dir docs --doctree-dir jupyter_execute/.doctrees --fresh-env \
		--fail-on-warning --quiet . site
	rm -r jupyter_execute

refresh: $(READY)
	$(BIN)/python scripts/write_catalogue_docs.py
	$(BIN)/python scripts/write_measured_tables.py
	$(BIN)/python scripts/refresh_notebooks.py $(ARGS)

# DATA is a folder of public sets: docs/speed.md says which.
bench: $(DEV_READY) $(PEERS)/.ready
	$(BIN)/python -m compileall -q textaug_kit
	$(BIN)/python tests/benchmarks/rules_speed.py "$$KIT_DATA/clean" $(PEERS)
	$(BIN)/python tests/benchmarks/contextual_speed.py "$$KIT_DATA/clean" $(PEERS)
	$(BIN)/python tests/benchmarks/encoder_speed.py "$$KIT_DATA/clean"
	$(BIN)/python tests/benchmarks/device_speed.py
	$(BIN)/python tests/benchmarks/translation_speed.py "$$KIT_DATA/clean"
	PYTHONPATH=$(PEERS)/fast-bleu $(BIN)/python tests/benchmarks/metrics_speed.py "$$KIT_DATA"

# It builds its own models and texts, so it needs no network and no data.
bench-gpu: $(DEV_READY)
	$(BIN)/pytest -m gpu tests/models
	$(BIN)/python tests/benchmarks/device_speed.py $(ARGS)

scale: $(READY)
	$(BIN)/python tests/benchmarks/scale.py "$$KIT_DATA/clean" $(ARGS)

# Each peer has its own environment, since nlpaug starts more slowly beside TextAttack's libraries.
# They run on the kit's own interpreter, since another build of Python can be a third slower.
# Set NLTK_DATA to use a copy of NLTK's data that you have.
bench $(PEERS)/.ready: export NLTK_DATA ?= $(CURDIR)/$(PEERS)/nltk_data
$(PEERS)/.ready: | $(READY)
	for peer in nlpaug==1.1.11 textattack==0.3.11; do \
		home=$(PEERS)/$${peer%==*} && $(BIN)/python -m venv $$home && \
		$$home/bin/pip install $$peer torch==2.13.0 nltk==3.8.1 'transformers<4.50' || exit; \
	done
	$(BIN)/python -m pip install --upgrade --target $(PEERS)/fast-bleu fast-bleu
	[ -d "$$NLTK_DATA" ] || $(PEERS)/nlpaug/bin/python -m nltk.downloader --dir "$$NLTK_DATA" \
		wordnet omw-1.4 averaged_perceptron_tagger stopwords punkt
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

$(READY): environment.yml pyproject.toml
ifeq ($(CONDA),)
	$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	$(BIN)/python -m pip install torch --index-url "$(TORCH_INDEX)"
endif
	$(BIN)/python -m pip install --editable .
else
	rm -rf .venv
	"$(CONDA)" env create --yes --prefix "$(CURDIR)/.venv" --file environment.yml
	$(BIN)/python -m pip install --no-deps --editable .
endif
	touch $@
