"""Raw memory and calls by address, which is how kernels and a user's compiled game meet."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from selfplay_envs.native.annotations import Span
from selfplay_envs.native.spans import WORD, make_span

# The addresses of the game's attributes, then the method, the state's address, the seat or action,
# and the address of the array to fill. It returns the method's result.
ENTRY = types.float64(*[types.int64] * 5)


@intrinsic
def cleared(typing: Any, size: Any, dtype: Any) -> Any:
    """Zeros on the caller's stack. Threads share models, so a model can hold no scratch array."""
    kind = Span(dtype.instance_type)

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        data = ir.AllocaInstr(builder.block, context.get_data_type(kind.dtype), arguments[0], "")
        builder._insert(data)
        cgutils.memset(builder, data, builder.mul(arguments[0], WORD(kind.dtype.bitwidth // 8)), 0)
        return make_span(builder, context.data_model_manager[kind], data, [arguments[0]])

    return kind(types.int64, dtype), generate


@intrinsic
def address_of(typing: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        return builder.ptrtoint(
            context.make_array(array)(context, builder, arguments[0]).data, WORD
        )

    return types.int64(array), generate


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), generate


@intrinsic
def copy_bytes(typing: Any, source: Any, target: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        source, target = (builder.inttoptr(each, cgutils.voidptr_t) for each in arguments[:2])
        cgutils.raw_memmove(builder, target, source, arguments[2], 1)
        return context.get_dummy_value()

    return types.none(*[types.int64] * 3), generate


@intrinsic
def differ(typing: Any, one: Any, other: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(cgutils.int32_t, [cgutils.voidptr_t, cgutils.voidptr_t, WORD])
        memcmp = cgutils.get_or_insert_function(builder.module, kind, "memcmp")
        places = [builder.inttoptr(each, cgutils.voidptr_t) for each in arguments[:2]]
        return cgutils.is_true(builder, builder.call(memcmp, [*places, arguments[2]]))

    return types.boolean(*[types.int64] * 3), generate


@intrinsic
def call_entry(typing: Any, entry: Any, block: Any, method: Any, a: Any, b: Any, c: Any) -> Any:
    """The result of the compiled `ENTRY` at an address, or NaN if it raised."""

    def generate(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        convention = context.call_conv
        held = convention.get_function_type(ENTRY.return_type, ENTRY.args).as_pointer()
        function = builder.inttoptr(arguments[0], held)
        status, result = convention.call_function(
            builder, function, ENTRY.return_type, ENTRY.args, arguments[1:]
        )
        return builder.select(status.is_error, ir.DoubleType()(math.nan), result)

    return types.float64(types.int64, *ENTRY.args), generate
