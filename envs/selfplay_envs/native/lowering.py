"""How numba types and generates code for `Native` objects and calls to kernels."""

import operator
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import signature, templates
from numba.extending import NativeValue, box, models, register_model, typeof_impl, unbox

from selfplay_envs.native.annotations import ObjectsType, ObjectType
from selfplay_envs.native.kernels import Kernel
from selfplay_envs.native.objects import METHODS_WORD, OWNER_WORD
from selfplay_envs.native.spans import WORD, in_region, make_span

register_model(ObjectType)(models.OpaqueModel)


@register_model(ObjectsType)
class _ObjectsModel(models.StructModel):
    def __init__(self, manager: Any, kind: ObjectsType) -> None:
        members = [("items", types.CPointer(kind.item)), ("length", types.int64)]
        super().__init__(manager, kind, members)


def _word(builder: Any, block: Any, offset: int, held: Any) -> Any:
    """A pointer to one word of a block, which holds the LLVM type `held`."""
    words = builder.bitcast(block, WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [WORD(offset)]), held.as_pointer())


def _load(builder: Any, block: Any, offset: int, held: Any, region: str = "layout") -> Any:
    return in_region(builder.load(_word(builder, block, offset, held)), region)


@unbox(ObjectType)
def _unbox(kind: ObjectType, python_object: Any, c: Any) -> Any:
    block = cgutils.alloca_once_value(c.builder, cgutils.voidptr_t(None))
    address = c.pyapi.object_getattr_string(python_object, "_address")
    with c.builder.if_then(cgutils.is_not_null(c.builder, address), likely=True):
        c.builder.store(c.pyapi.long_as_voidptr(address), block)
        c.pyapi.decref(address)
    return NativeValue(c.builder.load(block), is_error=cgutils.is_null(c.builder, address))


@box(ObjectType)
def _box(kind: ObjectType, block: Any, c: Any) -> Any:
    owner = _load(c.builder, block, OWNER_WORD, c.pyapi.pyobj)
    c.pyapi.incref(owner)
    return owner


@imputils.lower_cast(ObjectType, ObjectType)
def _to_base_class(context: Any, builder: Any, source: Any, target: Any, block: Any) -> Any:
    return block


@imputils.lower_builtin(operator.is_, ObjectType, ObjectType)
def _is(context: Any, builder: Any, call: Any, blocks: Any) -> Any:
    return builder.icmp_unsigned("==", *blocks)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        if name in kind.cls._fields:
            return kind.cls._fields[name].kind
        members = (vars(base).get(name) for base in kind.cls.__mro__)
        method = next((member for member in members if isinstance(member, Kernel)), None)
        return method and types.BoundFunction(_call_template(method, kind), kind)


@imputils.lower_getattr_generic(ObjectType)
def _read_field(context: Any, builder: Any, kind: ObjectType, block: Any, name: str) -> Any:
    field = kind.cls._fields[name]
    if not isinstance(field.kind, types.Array):
        model = context.data_model_manager[field.kind]
        stored = _load(builder, block, field.offset, model.get_data_type(), f"field {name}")
        if isinstance(field.kind, ObjectType):
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, stored)):
                message = f"{kind.cls.__name__}.{name} was never set"
                context.call_conv.return_user_exc(builder, AttributeError, (message,))
        return model.from_data(builder, stored)
    item = context.get_data_type(field.kind.dtype)
    shape = [_load(builder, block, field.offset + word, WORD) for word in range(1, field.words)]
    data = _load(builder, block, field.offset, item.as_pointer())
    return make_span(builder, context.data_model_manager[field.kind], data, shape)


@imputils.lower_setattr_generic(ObjectType)
def _write_field(context: Any, builder: Any, call: Any, arguments: Any, name: str) -> None:
    field = call.args[0].cls._fields[name]
    if not isinstance(field.kind, types.Number | types.Boolean):
        raise TypeError(f"only Python may replace {name}, since it owns the memory")
    value = context.cast(builder, arguments[1], call.args[1], field.kind)
    stored = context.data_model_manager[field.kind].as_data(builder, value)
    pointer = _word(builder, arguments[0], field.offset, stored.type)
    in_region(builder.store(stored, pointer), f"field {name}")


@templates.infer_global(operator.getitem)
class _Item(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        if isinstance(arguments[0], ObjectsType):
            return signature(arguments[0].item, arguments[0], types.int64)
        return None


@templates.infer_global(len)
class _Length(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        if isinstance(arguments[0], ObjectsType):
            return signature(types.int64, arguments[0])
        return None


@imputils.lower_builtin(operator.getitem, ObjectsType, types.int64)
def _item(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    items, length = (builder.extract_value(arguments[0], member) for member in (0, 1))
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, arguments[1], length)
    return in_region(builder.load(builder.gep(items, [arguments[1]])), "layout")


@imputils.lower_builtin(len, ObjectsType)
def _length(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@typeof_impl.register(Kernel)
def _typeof_kernel(kernel: Kernel, context: Any) -> Any:
    return types.Function(_call_template(kernel, None))


@cache
def _call_template(kernel: Kernel, receiver: ObjectType | None) -> type:
    _register_lowering(kernel)
    declared = kernel.signature
    if receiver:
        declared = signature(declared.return_type, *declared.args[1:], recvr=receiver)

    class Call(templates.ConcreteTemplate):
        key = kernel.function
        cases = (declared,)

    return Call


@cache
def _register_lowering(kernel: Kernel) -> None:
    if kernel.is_interpreted:
        emit = _call_python
    elif kernel.owner and kernel.name in kernel.owner._virtuals:
        emit = _call_virtual
    else:
        emit = _call_direct

    @imputils.lower_builtin(kernel.function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        return emit(kernel, context, builder, arguments)


def _call_direct(kernel: Kernel, context: Any, builder: Any, arguments: Any) -> Any:
    context.add_linking_libs([kernel.compiled.library])
    function = context.declare_function(builder.module, kernel.compiled.fndesc)
    return _call(function, kernel.signature, context, builder, arguments)


def _call_virtual(kernel: Kernel, context: Any, builder: Any, arguments: Any) -> Any:
    declared = kernel.signature
    held = context.call_conv.get_function_type(declared.return_type, declared.args).as_pointer()
    methods = _load(builder, arguments[0], METHODS_WORD, cgutils.voidptr_t)
    method = _load(builder, methods, kernel.owner._virtuals.index(kernel.name), held)
    return _call(method, declared, context, builder, arguments)


def _call(function: Any, declared: Any, context: Any, builder: Any, arguments: Any) -> Any:
    """Leaner than numba's: kernels catch nothing, so an error goes straight to our caller."""
    with builder.goto_entry_block():
        result = builder.alloca(context.call_conv.get_return_type(declared.return_type).pointee)
    error = builder.function.args[1]
    values = context.get_arg_packer(declared.args).as_arguments(builder, arguments)
    status = builder.call(function, [result, error, *values])
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
        builder.ret(status)
    return context.get_returned_value(builder, declared.return_type, builder.load(result))


def _call_python(kernel: Kernel, context: Any, builder: Any, arguments: Any) -> Any:
    python, declared = context.get_python_api(builder), kernel.signature
    boxed = [
        python.from_native_value(kind, value)
        for kind, value in zip(declared.args, arguments, strict=True)
    ]
    result = python.call_method(boxed[0], kernel.name, boxed[1:])
    for value in boxed:
        python.decref(value)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)
    unboxed = python.to_native_value(declared.return_type, result)
    python.decref(result)
    with cgutils.if_unlikely(builder, unboxed.is_error):
        context.call_conv.return_exc(builder)
    return unboxed.value
