"""numba's compiler, told to leave loops as they are written.

Most loops here run over a handful of moves, where unrolled and vectorised versions spend more on
choosing a path than on the work.
"""

from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes


class _PlainLoops(lowering.Lower):
    def post_lower(self) -> None:
        super().post_lower()
        leave_alone = self.module.add_metadata(["llvm.loop.disable_nonforced"])
        loop = self.module.add_metadata([self.function.name, leave_alone])
        loop.operands = (loop, leave_alone)  # LLVM knows a loop's note by its naming itself first
        for block in self.function.blocks:
            if block.is_terminated and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", loop)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _PlainLoopLowering(typed_passes.NativeLowering):
    _name = "plain_loop_lowering"
    lowering_class = _PlainLoops


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_PlainLoopLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
