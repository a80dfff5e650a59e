PYTHON ?= python3
TORCH ?= torch==2.13.0
# What pip installs for `make test-oldest`. With PyTorch's CPU index in PIP_EXTRA_INDEX_URL, that is the CPU build.
OLDEST_TORCH ?= torch==2.11.0
# `make oracle` needs this Python for MindSpore 2.0.
PYTHON39 ?= python3.9

VENV := .venv
BIN := $(VENV)/bin
DEMO := build/demo
LIBRARIES := build/libraries
# Which checks `make language-models` runs. Empty is all.
CHECKS ?=
# A MindSpore source tree for `make bench` to convert and lint.
TREE ?= fixtures/programs
# The seeds of `make differential`.
FIRST ?= 0
COUNT ?= 2000
RANK_TESTS ?= $(addprefix tests/runtime/,fsdp sharded communication base/test_torch_internals.py) \
	tests/cli/test_launching.py tests/test_programs.py::test_on_several_ranks
on_tree = $(foreach flag,$(1),$(flag) "$(TREE)")

.PHONY: test test-oldest gpu gpu-on-cpu verify differential language-models check demo docs oracle bench bench-mindspore

test: $(VENV)/ready
	$(BIN)/python -m pytest -q -n 2 --dist loadgroup

# The rank tests, on the lowest torch that we support.
test-oldest: .venv-oldest/ready
	CUDA_VISIBLE_DEVICES= .venv-oldest/bin/python -m pytest -q -n 2 --dist loadgroup $(RANK_TESTS)

# With the torch that is installed. See docs/devices.md.
gpu:
	$(PYTHON) scripts/gpu.py

gpu-on-cpu: $(VENV)/ready
	$(BIN)/python scripts/gpu.py --device cpu

check: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHON=$(BIN)/python scripts/typecheck
	PYTHONPATH=.typecheck $(BIN)/lint-imports --no-cache

demo: $(VENV)/ready
	rm -rf $(DEMO)
	$(BIN)/mstorch convert fixtures/programs/demo -o $(DEMO) --diff
	DEVICE_TARGET=$$($(BIN)/python -c "import torch; print('GPU' if torch.cuda.device_count() > 1 else 'CPU')") \
		$(BIN)/mstorch run --nproc 2 $(DEMO)/main.py

# Installs MindSpore, 2.8 GB.
verify: $(VENV)/ready .venv-oracle/ready
	scripts/check_verify .venv-oracle/bin/python
	$(BIN)/python scripts/check_round_trip.py .venv-oracle/bin/python

# Installs MindSpore, 2.8 GB.
differential: $(VENV)/ready .venv-oracle/ready
	$(BIN)/python -m tests.differential .venv-oracle/bin/python --first $(FIRST) --count $(COUNT)

# Installs mindformers and mindone into build/, and fetches a model of 270 MB. See docs/language-models.md.
language-models: $(VENV)/ready
	$(BIN)/python -m scripts.language_models $(LIBRARIES) $(CHECKS)

bench: $(VENV)/ready
	$(BIN)/python benchmarks/convert_speed.py $(call on_tree,--tree --scale --cores)
	$(BIN)/python benchmarks/lint_speed.py --file fixtures/programs/demo/model.py $(call on_tree,--tree --scale)
	$(BIN)/python benchmarks/second_run.py "$(TREE)"
	$(BIN)/python benchmarks/server_speed.py "$(TREE)"
	$(BIN)/python benchmarks/checkpoint_memory.py
	$(BIN)/python benchmarks/compile_time.py
	$(BIN)/python benchmarks/plan_time.py
	$(BIN)/python benchmarks/plan_time.py --large
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/step_time.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/fused_step_time.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/optimizer_time.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/attention_time.py
	$(BIN)/mstorch run --device cpu --nproc 2 benchmarks/parallel_step_time.py
	$(BIN)/mstorch run --device cpu --nproc 2 benchmarks/sharded_step_time.py
	$(BIN)/python benchmarks/sharded_memory.py
	$(BIN)/mstorch run --device cpu --nproc 8 benchmarks/zero_init_memory.py

# Installs MindSpore, 2.8 GB.
bench-mindspore: $(VENV)/ready .venv-oracle/ready
	$(BIN)/python benchmarks/against_mindspore.py .venv-oracle/bin/python

docs: $(VENV)/ready
	$(BIN)/python -m scripts.api_reference
	$(BIN)/python -m scripts.rule_reference

oracle: $(VENV)/ready .venv-oracle/ready .venv-oracle-2.0/ready
	.venv-oracle/bin/python -m tests.conformance.record --all
	.venv-oracle-2.0/bin/python -m tests.conformance.record --all
	.venv-oracle/bin/python scripts/record_programs.py
	$(BIN)/python -m tests.differential .venv-oracle/bin/python --count 60 --record fixtures/differential.jsonl
	.venv-oracle/bin/python scripts/record_names.py
	.venv-oracle/bin/python scripts/record_keywords.py
	.venv-oracle/bin/python scripts/record_lint_evidence.py
	.venv-oracle/bin/python scripts/record_checkpoints.py
	$(BIN)/python -m scripts.record_verify .venv-oracle/bin/python
	$(BIN)/python -m scripts.record_verify .venv-oracle-2.0/bin/python branches_2_0
	.venv-oracle/bin/python scripts/record_mindrecord.py

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "$(TORCH)" -e ".[torch,dev]"
	touch $@

.venv-oldest/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q $(OLDEST_TORCH)
	$(@D)/bin/python -m pip install -q -e ".[data]" numpy pytest pytest-xdist safetensors
	touch $@

.venv-oracle/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install -q mindspore==2.10.0 "numpy<2"
	touch $@

.venv-oracle-2.0/ready:
	$(PYTHON39) -m venv $(@D)
	$(@D)/bin/python -m pip install -q mindspore==2.0.0 "numpy<2" "pillow<10"
	touch $@
