import os
import shutil
import subprocess
import sys

import pytest

IMPORT = "from selfplay_envs.native import kernel\n"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


def write_callee(folder, answer):
    source = f"{IMPORT}@kernel\ndef inner() -> int: return {answer}"
    (folder / "selfplay_callee.py").write_text(source)


def call(folder, first=""):
    """The caller's answer in a new process that has no usable home, and that process's notes."""
    nowhere = str(folder / "selfplay_caller.py" / "home")
    variables = os.environ | {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-Bc", f"{first}\nimport selfplay_caller as c; print(c.outer())"]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.splitlines()


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    (folder / "selfplay_caller.py").write_text(
        f"{IMPORT}from selfplay_callee import inner\n@kernel\ndef outer() -> int: return inner()"
    )
    write_callee(folder, 1)
    assert call(folder) == (1, ["Compiling selfplay's kernels, to cache them for next time."])
    return folder


@pytest.fixture
def folder(compiled, tmp_path):
    """Two modules and their cache, at another path and with new file times."""
    return shutil.copytree(compiled, tmp_path / "moved", copy_function=shutil.copy)


def test_a_cache_that_was_moved_and_cannot_be_written_is_read(folder):
    # Permissions would not stop root, so fail the probe by which numba chooses a folder.
    read_only = "import tempfile\ndef refuse(**_): raise OSError\ntempfile.TemporaryFile = refuse"
    assert call(folder, read_only) == (1, [])


def test_editing_a_callee_in_another_file_recompiles_the_caller(folder):
    write_callee(folder, 2)
    assert call(folder)[0] == 2


def test_damaged_files_are_mended(folder):
    callee, caller = sorted(folder.glob("__pycache__/*"))
    callee.write_bytes(b"")
    caller.write_bytes(caller.read_bytes()[:-100])
    answer, (note,) = call(folder)
    assert answer == 1 and "damaged" in note
    assert call(folder) == (1, [])


def test_with_nowhere_to_cache_it_compiles_and_says_so_once(folder):
    shutil.rmtree(folder / "__pycache__")
    (folder / "__pycache__").touch()
    answer, (_, note) = call(folder)
    assert answer == 1 and "NUMBA_CACHE_DIR" in note


def test_on_a_full_disk_it_compiles_and_leaves_no_part_of_a_file(folder):
    pytest.importorskip("resource")
    shutil.rmtree(folder / "__pycache__")
    answer, (_, note) = call(folder, FULL_DISK)
    assert answer == 1 and "cannot be cached" in note
    assert not list(folder.glob("__pycache__/*"))
