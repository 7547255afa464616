"""Sparing LLVM the work that our way of compiling does not need.

Numba optimises every function twice and turns it into machine code, each time with copies of all
that it calls. The game loop is many calls deep, so most of that work would be thrown away.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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
        # The rest keep both of numba's rounds of optimisation, which wide networks need.
        if self.state.flags.no_cpython_wrapper:
            codegen = self.state.targetctx.codegen()
            self.state.library = _PieceLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)
