import copy
import pickle
import sys

import numpy as np
import pytest
from numba import config

from selfplay_envs.native import IntGrid, Ints, Native, interpreted, kernel, virtual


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


class Frame(Native):
    grid: Grid
    row: Ints

    @kernel
    def corner(self, needed: bool) -> int:
        return self.grid.cells[1, 0] if needed else 0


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


@pytest.fixture(params=["deepcopy", 0, 4, 5])
def duplicate(request):
    if request.param == "deepcopy":
        return copy.deepcopy
    return lambda original: pickle.loads(pickle.dumps(original, protocol=request.param))


def test_a_copy_is_independent(drawing, duplicate):
    twin = duplicate(drawing)
    first = drawing.total(1)
    assert drawing.total(1) != first
    assert twin.total(1) == first


def test_a_view_in_a_copy_of_a_copy_shares_that_copy_s_memory(drawing, duplicate):
    frame = Frame()
    frame.grid = drawing.shapes[1]
    frame.row = frame.grid.cells[1]
    twin = duplicate(duplicate(frame))
    twin.row[0] = 7
    assert (frame.corner(True), twin.corner(True)) == (4, 7)
    copy.copy(twin).row[0] = 8
    assert twin.corner(True) == 8


@pytest.mark.parametrize(
    "cells", [np.zeros((2, 2)), np.zeros(4, int), np.zeros((4, 4), int)[:, ::2]]
)
def test_an_array_that_kernels_would_misread_is_refused(cells):
    with pytest.raises(TypeError, match="contiguous"):
        Grid().cells = cells


def test_a_virtual_cannot_be_overridden_in_plain_python():
    with pytest.raises(TypeError, match="make it a kernel"):
        type("Lazy", (Shape,), {"area": lambda self: 1.0})


def test_an_unset_object_is_an_error_only_when_it_is_used():
    assert Frame().corner(False) == 0
    with pytest.raises(AttributeError, match=r"Frame\.grid was never set"):
        Frame().corner(True)


def test_an_object_of_the_wrong_class_is_refused(drawing):
    with pytest.raises(TypeError, match=r"grid must be a .*Grid"):
        Frame().grid = Shape()
    with pytest.raises(TypeError, match=r"each of shapes must be a .*Shape"):
        drawing.shapes = (Shape(), Frame())
    assert drawing.total(10) == 94.5


def test_an_override_with_other_types_is_refused():
    class Whole(Shape):
        @kernel
        def area(self) -> int:
            return 1

    class Scaled(Shape):
        @kernel
        def area(self, scale: float) -> float:
            return scale

    for wrong in Whole, Scaled:
        with pytest.raises(TypeError, match=r"same types as Shape\.area"):
            wrong()


@pytest.mark.parametrize("field", [{"grid": Shape}, {"grid": int}, {"row": IntGrid}])
def test_an_inherited_field_can_only_be_narrowed(field):
    with pytest.raises(TypeError, match="as in its base"):
        type("Wider", (Frame,), {"__annotations__": field})


@pytest.mark.skipif(not config.BOUNDSCHECK, reason="run by `make test-bounds`")
def test_checked_kernels_refuse_an_index_past_the_end():
    grid = Grid()
    grid.cells = np.zeros((1, 1), np.int64)
    with pytest.raises(IndexError):
        grid.area()
    with pytest.raises(IndexError):
        Drawing().total(1)
