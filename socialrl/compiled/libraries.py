"""Sparing LLVM the work that our way of compiling does not need.

Numba optimises every function twice and turns it into machine code, each time with copies of all
that it calls. The game loop is many calls deep, so most of that work would be thrown away.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _WholeLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Numba's first round serves to prune reference counts, and we have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PieceLibrary(JITCodeLibrary):
    """Of a function that only compiled code calls: it is kept as LLVM's code, for its callers."""

    def _optimize_final_module(self) -> None:
        """Its caller is optimised with it."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        # Numba stores a pointer in each function's own variable, so that much must exist.
        variables = self._final_module.global_variables
        names = [each.name for each in variables if each.name.startswith("_ZN08NumbaEnv")]
        text = "".join(f'@"{name}" = common global ptr null\n' for name in names)
        self._codegen._add_module(binding.parse_assembly(text))
        self._finalized = True


class LeanCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _PieceLibrary if self.state.flags.no_cpython_wrapper else _WholeLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
