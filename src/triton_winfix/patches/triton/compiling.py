"""Wraps `triton.compile`. A compile whose cache entry does not load is tried again, and one that fails says why."""

from __future__ import annotations

import builtins
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ...cache.store import Build, Group
from ...fs.refusals import Right, never_opens
from ...fs.retry import retry
from ...hooking import NotNeeded, is_on
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue
from ...logs import could_not
from ..stdlib import Builtins, Warnings
from . import kernel_errors, layout, start_up, user_changes
from .triton_shapes import AstSource, CompiledKernel, CompilerModule

_MOST_TRIES = 4


@dataclass
class Compile:
    """One call of `triton.compile`, as the wrappers of the cache beneath it see it."""

    build: Build
    until_done: ExitStack = field(default_factory=ExitStack)


@dataclass
class Role:
    """What a thread is doing for `parallel_compile`. The program's own threads usually have no role."""

    collect: Callable[[Callable[[], object], object, object], None] | None = None  # takes each compile, and raises
    at_first_miss: Callable[[str], None] | None = None  # is given the kernel's name
    kernel: str = ""  # if it has a name, only a miss of that kernel counts
    front_end: AbstractContextManager[object] | None = None  # only a worker has one: the lock that its pool shares

    def awaits(self, kernel: str) -> bool:
        """Return whether a miss of `kernel` should start the compiles."""
        return bool(self.at_first_miss) and self.kernel in ("", kernel)

    def start_compiles(self, kernel: str) -> None:
        """Call `at_first_miss`, once only."""
        compile_ahead, self.at_first_miss = self.at_first_miss, None
        if compile_ahead:
            compile_ahead(kernel)


current: ThreadValue[Compile] = ThreadValue()
role: ThreadValue[Role] = ThreadValue()


def is_worker() -> bool:
    return bool(role.value and role.value.front_end)


def wrap_compile(changes: Changes) -> None:
    module = layout.compiler_module()
    original = vars(module).get("compile")
    Seam(module, CompilerModule.compile).wrap(changes, _compile)
    if vars(module)["compile"] is not original:
        for kernel in layout.kernels_that_ran():
            if vars(kernel).get("compile") == original:  # a wrapper of ours from before deactivate() equals it too
                changes.set(kernel, "compile", vars(module)["compile"])


def _compile(
    call: Call[object], src: object, target: object = None, options: object = None, _env_vars: object = None
) -> object:
    """Compile a kernel, with more tries if the cache is to blame, and add the cause to an error.

    While `parallel_compile` collects compiles, this one is handed to it instead.
    """
    if role.value and role.value.collect:
        role.value.collect(lambda: _compile_until_it_loads(call), src, target)
    if not is_on("compile-errors"):
        return _compile_until_it_loads(call)
    kernel_errors.warn_of_a_newer_gpu(target)
    try:
        return _compile_until_it_loads(call)
    except Exception as error:
        explained = kernel_errors.explain(error)
        if explained is error:
            raise
        raise explained from error.__cause__


def _compile_until_it_loads(call: Call[object]) -> object:
    """Call `triton.compile` as one `Build`, again if the cache may be to blame for an error, and release its lock."""
    # The program's own stages would run under the lock.
    may_lock = is_on("build-once") and not user_changes.has_own_stages()
    this = Compile(Build(may_lock=may_lock, may_wait=not is_worker()))
    tries = 0
    while True:
        tries += 1
        try:
            with current.set_to(this), this.until_done:
                return call()
        except Exception as error:
            if tries == _MOST_TRIES or not _prepare_another_try(this, error):
                raise
            could_not("compile a kernel at the first try", error)
        finally:
            this.build.unlock()


def _prepare_another_try(this: Compile, error: Exception) -> bool:
    """Return whether another try can help. If so, make it ignore the cached files that may have caused `error`."""
    if error is not this.build.load_error:
        return start_up.drop_wrong_versions()
    if this.build.distrusts_cache:  # it was compiled afresh, so only a clean-up can still be to blame
        return isinstance(error, FileNotFoundError)
    this.build.distrusts_cache = True
    return True


def wrap_load(changes: Changes) -> None:
    Seam(layout.kernel_class(), CompiledKernel.__init__).wrap(changes, _load_kernel)


def _load_kernel(call: Call[None], kernel: CompiledKernel, /, src: object, metadata_group: Group, hash: str) -> None:
    """Have Triton read the kernel's files, wait if an antivirus holds one, and note a failure for another try."""

    def is_forbidden() -> bool:
        return any(never_opens(path, Right.READ) for path in metadata_group.values())

    try:
        retry(call, "A file of this kernel", hopeless=is_forbidden)
        if current.value and not current.value.build.distrusts_cache and is_on("cache-files"):
            _refuse_zero_fill(getattr(kernel, "asm", {}))
    except Exception as error:
        vars(kernel).setdefault("module", None)  # the destructor of 3.8 reads it
        if current.value:
            current.value.build.load_error = error
        raise


def _refuse_zero_fill(stages: dict[str, object]) -> None:
    """Raise if a crash has left zeros in an intermediate file. The lookup does not read those, but Triton just has."""
    for stage, code in stages.items():
        if isinstance(code, str) and "\0" in code:
            raise ValueError(f"the kernel's {stage} is filled with zeros")


def prepare_for_workers(changes: Changes) -> None:
    """Make the workers take turns in the front end, print nothing, and leave the warning filters alone."""
    if not layout.is_safe_on_threads():
        raise NotNeeded("before 3.5, Triton's compiler is not safe on threads")
    Seam(layout.compiler_module(), CompilerModule.compile).refuse_new_parameters()  # one may hold the program's code
    Seam(vars(layout.compiler_module())["ASTSource"], AstSource.make_ir).wrap(changes, _take_turns)
    if layout.nvidia_compiler():  # it prints the whole PTX if ptxas fails, and does so again on the caller's thread
        Seam(builtins, Builtins.print).wrap_for(changes, layout.nvidia_compiler(), _skip_on_a_worker)

    def wrap_warnings(generator: Any) -> None:
        # Triton 3.5 and 3.6 change the filters, which all threads share, at each node of a kernel.
        Seam(warnings, Warnings.catch_warnings).wrap_for(changes, generator, _catch_warnings)
        Seam(warnings, Warnings.simplefilter).wrap_for(changes, generator, _skip_on_a_worker)

    changes.when_imported("triton.compiler.code_generator", wrap_warnings)


def _take_turns(call: Call[object], source: AstSource, /, *args: object, **options: object) -> object:
    """Run Triton's front end on one worker at a time. It holds the GIL, so running several only delays ptxas."""
    with (role.value and role.value.front_end) or nullcontext():
        return call()


def _skip_on_a_worker(call: Call[None], /, *args: object, **options: object) -> None:
    if not is_worker():
        call()


def _catch_warnings(call: Call[AbstractContextManager[object]], /, **options: object) -> AbstractContextManager[object]:
    return nullcontext() if is_worker() else call()
