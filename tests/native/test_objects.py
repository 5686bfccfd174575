import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from selfplay_envs.native import IntGrid, Native, interpreted, kernel, virtual


class Shape(Native):
    scale: float

    @virtual
    def area(self) -> float:
        return self.scale

    @interpreted
    def ask(self, question: int) -> int:
        return 100 // question


class Grid(Shape):
    cells: IntGrid
    doubled: bool

    @kernel
    def area(self) -> float:
        total = 0
        for row in range(len(self.cells)):
            for cell in self.cells[row]:
                total += cell
        self.cells[1, 0] += 1
        return total * self.scale * (1 + self.doubled)


class Drawing(Native):
    shapes: tuple[Shape, ...]

    @kernel
    def total(self, question: int) -> float:
        total = 0.0
        for place in range(len(self.shapes)):
            total += self.shapes[place].area()
        return total + self.shapes[0].ask(question)


@pytest.fixture
def drawing():
    plain, grid, drawing = Shape(), Grid(), Drawing()
    plain.scale, grid.scale, grid.doubled = 0.5, 2.0, True
    grid.cells = np.array([[1, 2, 3], [4, 5, 6]])
    drawing.shapes = (plain, grid)
    return drawing


def test_kernels_dispatch_by_class_and_share_memory_with_python(drawing):
    assert drawing.total(10) == 0.5 + 21 * 2 * 2 + 10
    assert drawing.shapes[1].cells[1, 0] == 5


def test_an_error_in_python_passes_through_the_kernel(drawing):
    with pytest.raises(ZeroDivisionError):
        drawing.total(0)


def test_calls_into_python_leak_no_references(drawing):
    before = sys.getrefcount(drawing.shapes[0])
    for _ in range(100):
        drawing.total(1)
    after = sys.getrefcount(drawing.shapes[0])
    assert after == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_independent(drawing, duplicate):
    twin = duplicate(drawing)
    first = drawing.total(1)
    assert drawing.total(1) != first
    assert twin.total(1) == first


@pytest.mark.parametrize(
    "cells", [np.zeros((2, 2)), np.zeros(4, int), np.zeros((4, 4), int)[:, ::2]]
)
def test_an_array_that_kernels_would_misread_is_refused(cells):
    with pytest.raises(TypeError, match="contiguous"):
        Grid().cells = cells


def test_a_virtual_cannot_be_overridden_in_plain_python():
    with pytest.raises(TypeError, match="make it a kernel"):
        type("Lazy", (Shape,), {"area": lambda self: 1.0})


def test_editing_a_callee_in_another_file_recompiles_the_caller(tmp_path):
    start = "from selfplay_envs.native import kernel\n"
    (tmp_path / "selfplay_caller.py").write_text(
        f"{start}from selfplay_callee import inner\n@kernel\ndef outer() -> int: return inner()"
    )

    def call(answer):
        callee = f"{start}@kernel\ndef inner() -> int: return {answer}"
        (tmp_path / "selfplay_callee.py").write_text(callee)
        command = [sys.executable, "-Bc", "import selfplay_caller as c; print(c.outer())"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    assert [call(1), call(1), call(2)] == [(1, True), (1, False), (2, True)]
