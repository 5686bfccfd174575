# Each target makes its own virtual environment, and needs only Python 3.11 or later.
PYTHON ?= python3
# The tests start many processes, each of which would otherwise compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-bounds test-trainers lint benchmark

run: .venv/ready
	.venv/bin/selfplay run $(ARGS)

IN_PARALLEL = -n auto --maxprocesses 4 --dist worksteal

test: .venv-test/ready
	.venv-test/bin/pytest $(IN_PARALLEL) $(ARGS)

test-slow: .venv-test/ready
	.venv-test/bin/pytest $(IN_PARALLEL) -m slow $(ARGS)

# The tests that reach the most kernels in the least time, with every index checked.
BOUNDS_TESTS = tests/native/test_objects.py tests/envs/test_models.py tests/games/test_graph.py \
	tests/learners/test_both_engines.py tests/players tests/solvers/test_cfr.py \
	tests/solvers/test_mixture.py tests/storage/test_fixtures.py tests/test_testing.py

test-bounds: .venv-test/ready
	NUMBA_BOUNDSCHECK=1 .venv-test/bin/pytest $(BOUNDS_TESTS) $(ARGS)

test-trainers: .venv-test/trainers
	.venv-test/bin/pytest -m trainers $(ARGS)

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

benchmark: .venv-test/benchmarks
	.venv-test/bin/python -m experiments.benchmarks $(ARGS)

INSTALL = $(@D)/bin/pip install --quiet --disable-pip-version-check

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

# The published volleyball game is an oracle. What it depends on no longer installs.
.venv-test/ready: pyproject.toml
	$(PYTHON) -m venv .venv-test
	$(INSTALL) torch==2.13.0 -e '.[test,lint,neural]'
	$(INSTALL) --no-deps slimevolleygym==0.1.0
	touch $@

.venv-test/trainers: .venv-test/ready
	$(INSTALL) -e '.[onnx,sb3]' supersuit tianshou torchrl dm-tree mctx
	touch $@

.venv-test/benchmarks: .venv-test/trainers
	$(INSTALL) 'pettingzoo[sisl]'
	touch $@
