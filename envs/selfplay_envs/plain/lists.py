"""A user's constant list is compiled as an array, wherever the two mean the same.

`+` joins two lists and adds two arrays, so code that does such a thing is left to Python.
"""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, compiler_machinery, errors, typed_passes
from numba.extending import models, register_model, typeof_impl


class Listed(np.ndarray):
    """An array that was written as a list."""


class ListedType(types.Array):
    def __init__(self, array: types.Array) -> None:
        name = f"list({array.dtype}, {array.ndim}d, {array.layout})"
        super().__init__(array.dtype, array.ndim, array.layout, readonly=True, name=name)

    def copy(self, *arguments: Any, **changes: Any) -> types.Array:
        """Its rows and slices stand for lists too."""
        array = super().copy(*arguments, **changes)
        return array if array.mutable else ListedType(array)


register_model(ListedType)(models.ArrayModel)


@typeof_impl.register(Listed)
def _type_of(value: Listed, context: Any) -> ListedType:
    return ListedType(typeof_impl(np.asarray(value), context))


def _differs(step: Any, kinds: dict[str, Any]) -> bool:
    """Whether the expression would give something else for the list than for the array."""
    operands = [kinds[variable.name] for variable in step.list_vars()]
    arrays = [kind for kind in operands if isinstance(kind, types.Array)]
    if not arrays or not all(isinstance(kind, ListedType) for kind in arrays):
        return False  # beside a true array, a list is made into one
    if step.op == "call":
        return getattr(kinds[step.func.name], "typing_key", None) is bool
    if step.op == "binop" and step.fn is operator.contains:
        return len(arrays) > 1 or arrays[0].ndim > 1
    return step.op in ("unary", "binop", "inplace_binop")


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseListOperators(compiler_machinery.AnalysisPass):
    _name = "refuse_list_operators"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for step in block.find_exprs():
                if _differs(step, state.typemap):
                    text = "a list can only be indexed or looped over; use a tuple or an array"
                    raise errors.TypingError(text, step.loc)
        return False


class RulesCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_RefuseListOperators, typed_passes.NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
