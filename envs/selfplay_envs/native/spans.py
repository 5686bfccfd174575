"""Code generation for arrays in kernels, tuned for loops over a handful of moves.

Against numba's own arrays these double the speed of a game: no test for a negative index, two
words for an argument and not seven, and no reloading of fields after each store to an element.
With NUMBA_BOUNDSCHECK=1 every index is checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import models, register_model

from selfplay_envs.native.annotations import Span

WORD = ir.IntType(64)


def in_region(access: Any, region: str) -> Any:
    """Tell LLVM that this load or store can overlap only others of the same region."""
    module = access.module
    kind = module.add_metadata([region, module.add_metadata(["selfplay"]), WORD(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, WORD(0)]))
    return access


def make_span(builder: Any, model: Any, data: Any, shape: list[Any]) -> Any:
    """An array over memory that something else owns."""
    strides = [WORD(model.fe_type.dtype.bitwidth // 8)]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    members = {
        "data": data,
        "itemsize": strides[-1],
        "nitems": builder.sdiv(builder.mul(strides[0], shape[0]), strides[-1]),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    span = model.get_value_type()(None)
    for name, value in members.items():
        span = model.set(builder, span, value, name)
    return span


@register_model(Span)
class _SpanModel(models.ArrayModel):
    def get_argument_type(self) -> tuple[Any, ...]:
        data = self.get_model(self.get_field_position("data"))
        return data.get_value_type(), *[WORD] * self.fe_type.ndim

    def as_argument(self, builder: Any, span: Any) -> tuple[Any, ...]:
        shape = cgutils.unpack_tuple(builder, self.get(builder, span, "shape"))
        return self.get(builder, span, "data"), *shape

    def from_argument(self, builder: Any, parts: Any) -> Any:
        return make_span(builder, self, parts[0], list(parts[1:]))


def _locate(context: Any, builder: Any, call: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """The address that an integer or a tuple of them names, and the shape of what is there."""
    span = context.make_array(call.args[0])(context, builder, arguments[0])
    shape = cgutils.unpack_tuple(builder, span.shape)
    kinds, indices = [call.args[1]], [arguments[1]]
    if isinstance(call.args[1], types.BaseTuple):
        kinds, indices = list(call.args[1]), cgutils.unpack_tuple(builder, arguments[1])
    offset = WORD(0)
    for axis, extent in enumerate(shape):
        offset = builder.mul(offset, extent)
        if axis < len(indices):
            index = context.cast(builder, indices[axis], kinds[axis], types.int64)
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, index, extent, axis)
            offset = builder.add(offset, index)
    return builder.gep(span.data, [offset], inbounds=True), shape[len(indices) :]


def _is_whole(index: Any) -> bool:
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return all(isinstance(part, types.Integer) for part in parts)


def _as_array(call: Any) -> Any:
    span = call.args[0]
    return call.replace(args=(types.Array(span.dtype, span.ndim, "C"), *call.args[1:]))


@imputils.lower_builtin(operator.getitem, Span, types.Integer)
@imputils.lower_builtin(operator.getitem, Span, types.BaseTuple)
def _read(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    if not _is_whole(call.args[1]):
        return context.get_function(operator.getitem, _as_array(call))(builder, arguments)
    address, shape = _locate(context, builder, call, arguments)
    if shape:
        return make_span(builder, context.data_model_manager[call.return_type], address, shape)
    return in_region(builder.load(address), str(call.args[0].dtype))


@imputils.lower_builtin(operator.setitem, Span, types.Any, types.Any)
def _write(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    if _is_whole(call.args[1]):
        address, shape = _locate(context, builder, call, arguments)
        if not shape:
            value = context.cast(builder, arguments[2], call.args[2], call.args[0].dtype)
            in_region(builder.store(value, address), str(call.args[0].dtype))
            return context.get_dummy_value()
    return context.get_function(operator.setitem, _as_array(call))(builder, arguments)
