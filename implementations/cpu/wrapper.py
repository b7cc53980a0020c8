"""Lets one call from Python run a kernel on several threads, with its arguments unboxed only once.

A kernel whose first two arguments are integers may be given `SHARED` and the address of a schedule for them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import callconv, compiler, lowering, typed_passes
from numba.core.callwrapper import PyCallWrapper
from numba.core.compiler_machinery import register_pass

from implementations.cpu.bridge import tracing
from implementations.cpu.jit import call_kernel
from implementations.cpu.memory import pointer
from implementations.cpu.pool import PART
from implementations.cpu.threads import SHARED
from implementations.cpu.trace import S32, S64, Value, ir_type, when


def _private(module: ir.Module, signature: ir.FunctionType, name: str) -> tuple[ir.Function, ir.IRBuilder]:
    function = ir.Function(module, signature, name)
    function.linkage = "internal"
    return function, ir.IRBuilder(function.append_basic_block())


def _part(kernel: ir.Function, packed: ir.Type) -> ir.Function:
    function, builder = _private(kernel.module, PART, "part")
    address, first, last = function.args
    arguments = builder.inttoptr(address, packed.as_pointer())
    _, exception, *rest = (
        builder.extract_value(builder.load(arguments), i) for i in range(len(packed.elements))
    )
    result = builder.alloca(kernel.args[0].type.pointee)
    status = builder.call(kernel, [result, exception, first, last, *rest], attrs=["noinline"])
    failed = [
        builder.icmp_signed("!=", status, fine) for fine in (callconv.RETCODE_OK, callconv.RETCODE_NONE)
    ]
    with builder.if_then(builder.and_(*failed), likely=False):
        builder.store(status, builder.bitcast(arguments, status.type.as_pointer()))
    builder.ret_void()
    return function


def _dispatcher(kernel: ir.Function) -> ir.Function:
    """A function like `kernel`, in Numba's calling convention."""
    function, builder = _private(kernel.module, kernel.function_type, "dispatch")
    _, exception, first, last, *rest = function.args
    members = [callconv.RETCODE_NONE, exception, *rest]
    packed = ir.LiteralStructType([member.type for member in members])
    arguments = builder.alloca(packed)
    with tracing(builder), when(Value(first, S64) == SHARED):
        slots = [builder.gep(arguments, [ir_type(S32)(0), ir_type(S32)(i)]) for i in range(len(members))]
        for member, slot in zip(members, slots, strict=True):
            builder.store(member, slot)
        schedule = Value(last, S64)
        job = (
            Value(builder.ptrtoint(each, ir_type(S64)), S64) for each in (_part(kernel, packed), arguments)
        )
        call_kernel(pointer(schedule, S64)[0], schedule, *job)
        builder.ret(builder.load(slots[0]))
    builder.ret(builder.call(kernel, function.args, attrs=["noinline"]))
    return function


class _Lower(lowering.Lower):
    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        described, module = self.fndesc, self.context.create_module("wrapper")
        signature = self.context.call_conv.get_function_type(described.restype, described.argtypes)
        callee = ir.Function(module, signature, described.llvm_func_name)
        if described.argtypes[:2] == (types.int64, types.int64):
            callee = _dispatcher(callee)
        PyCallWrapper(
            self.context, module, callee, described, self.env, self.call_helper, release_gil
        ).build()
        self.library.add_ir_module(module)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "kernelvet_lowering"
    lowering_class = _Lower


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, name)
            for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
