"""Wraps Triton's lookup of a C helper, so that each Python gets one that fits it and loads."""

from __future__ import annotations

import functools
import os
import sysconfig
import tempfile
from dataclasses import dataclass
from enum import Enum, auto

from ...cache import entries
from ...cache.store import Build, Stock, Store
from ...errors import diagnosed
from ...fs import files
from ...fs.folders import ScratchFolder
from ...fs.paths import extended
from ...hooking import NotNeeded, is_on
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue
from ...logs import attempting, could_not, log, warn_once
from ...toolchain import headers
from ..stdlib import Tempfile, open_patiently_in
from . import layout, user_changes
from .triton_shapes import BuildModule, Folders


class Try(Enum):
    """The ways to get a helper. A request starts with the first, and after a failure may go on to a later one."""

    FIRST = auto()
    AGAIN = auto()  # the helper did not load, but only because an antivirus or a clean-up had it
    REBUILD = auto()  # it does not load at all, so the cache is passed over and each compiler's work is proved
    RENAME = auto()  # it loads, but is no module, and the system would give us that same library for its path again
    AS_STOCK = auto()  # ours cannot be had, so the one that we passed over is better than none


@dataclass
class HelperRequest:
    """One call of Triton's for a helper, with what its tries have shown so far."""

    source: bytes
    include_dirs: list[str]  # the caller's
    loads: bool
    build: Build
    step: Try = Try.FIRST
    path: str | None = None  # the file that Triton was last given
    passed_over: str | None = None  # why the file under Triton's own name was not given
    built_for: str | None = None  # set once our toolchain has seen to the headers

    def find(self, store: Store, name: str, get_file: Call[str | None]) -> str | None:
        """Return the path of a cached helper that fits this Python, or None if one must be built."""
        look = functools.partial(self._usable_path, store, name, get_file)
        self.path = store.find_or_lock(name, look, ask_twice=not get_file.is_foreign)
        return self.path

    def _usable_path(self, store: Store, name: str, get_file: Call[str | None]) -> str | None:
        """Return the path of the cached helper that this try may use, or None."""
        if self.step is Try.AS_STOCK:
            return get_file()
        if self.step in (Try.REBUILD, Try.RENAME):
            from ...cache import edits

            edits.save_entry(os.path.dirname(store.path_of(name)))
            return None
        own_name = _own_name(name)
        if _is_repair_on() and os.path.exists(extended(store.path_of(own_name))):
            ours = store.checked_file(own_name, lambda: get_file.swapping(name, own_name))
            if ours and not _objection(ours, self):
                return ours
            self.build.distrusts_cache = True
        path = store.checked_file(name, get_file)
        if not path or path != store.path_of(name):  # a miss, or another tool's answer
            return path
        self.passed_over = _objection(path, self)
        if self.passed_over:
            self.build.distrusts_cache = True
            return None
        return path

    def write(self, store: Store, name: str, library: object, put: Call[str]) -> str:
        """Put the helper that was just built into the cache, and return its path."""
        from ...cache import writing

        stored_name = _own_name(name) if self._needs_own_name(store, name) else name
        stock = Stock(lambda _: put.swapping(name, stored_name), put.must_run)
        self.path = writing.write(store, stored_name, library, stock, built_for=self.built_for)
        self.build.unlock()  # the import comes next
        return self.path

    def _needs_own_name(self, store: Store, name: str) -> bool:
        """Return whether to store the helper under our `.winfix` name, since Triton's holds another Python's file."""
        if not _is_repair_on():
            return False
        is_taken_for_ours = os.path.exists(extended(store.path_of(_own_name(name))))
        return bool(self.passed_over) or self.step is Try.RENAME or is_taken_for_ours or not _has_abi(name)

    def next_try(self, error: Exception) -> Try | None:
        """Return what to try after `error`, or None if nothing can help."""
        from ...toolchain import loading

        if self.step is Try.AS_STOCK or not _is_repair_on():
            return None
        if isinstance(error, ImportError) and self.path:
            if loading.missing_driver(files.peek(self.path) or b""):
                return None
            refusal = loading.load_failure(self.path)
            if loading.is_the_systems_doing(refusal):
                return Try.AS_STOCK if self.passed_over else None
            if self.step is Try.FIRST:
                has_passed = refusal is None or not os.path.exists(extended(self.path))
                return Try.AGAIN if has_passed else Try.REBUILD
            if self.step is Try.AGAIN:
                return Try.RENAME
        return Try.AS_STOCK if self.passed_over else None


current: ThreadValue[HelperRequest] = ThreadValue()


def request_for(filename: str) -> HelperRequest | None:
    """Return the request that is under way on this thread, if `filename` is its helper."""
    return current.value if filename.endswith(files.LIBRARY_SUFFIXES) else None


def wrap_lookup(changes: Changes) -> None:
    for module in layout.helper_builders():
        if "_compile_so" in vars(module):  # from 3.8
            Seam(module, BuildModule._compile_so).wrap(changes, _compile_so)
        else:
            Seam(module, BuildModule.compile_module_from_src).wrap(changes, _compile_module_from_src)


def _compile_module_from_src(
    call: Call[object], /, src: str, name: str, library_dirs: Folders = None, include_dirs: Folders = None
) -> object:
    return _obtain(call, str(src).encode(errors="replace"), include_dirs, loads=True)


def _compile_so(
    call: Call[object],
    src: bytes,
    src_path: str,
    name: str,
    library_dirs: Folders,
    include_dirs: Folders,
    libraries: Folders,
    ccflags: Folders,
    load_module: bool,
    language: str,
) -> object:
    return _obtain(call, src, include_dirs, loads=load_module)


def _obtain(call: Call[object], source: bytes, include_dirs: Folders, *, loads: bool) -> object:
    """Have Triton look up, build and load a helper. After a failure, have it do so again in the next way."""
    # The program's own builder would run under the lock.
    may_lock = is_on("build-once") and not user_changes.has_own_builder()
    request = HelperRequest(source, [str(each) for each in include_dirs or () if each], loads, Build(may_lock=may_lock))
    while True:
        try:
            with current.set_to(request):
                return call()
        except Exception as error:
            request.build.unlock()
            step = None
            with attempting("find another way to the helper", Exception):
                step = request.next_try(error)
            if not step:
                if not (isinstance(error, ImportError) and request.path and _is_repair_on()):
                    raise
                raise diagnosed(error, _with_cause_of_refusal, request.path) from None
            _log_try(request, step, error)
            request.step, request.path = step, None
            request.build.distrusts_cache = step in (Try.REBUILD, Try.RENAME)
        finally:
            request.build.unlock()


def _objection(path: str, request: HelperRequest) -> str | None:
    """Return why the cached helper at `path` should not be used, or None if it fits."""
    if not is_on("helpers"):
        return None
    try:
        library = files.read(path)
    except OSError as error:
        return f"it cannot be read: {error}"
    record = entries.matching_record(path, library)
    # Our toolchain has built it for this Python, and knew of any other Python's headers that are in the way now.
    if (
        record
        and record.built_for
        and _has_abi(path)
        and record.built_for.endswith(headers.other_version_in(request.include_dirs))
    ):
        return None
    from ...toolchain import abi

    reason = abi.misfit(library, request.source)
    if not reason and not _has_abi(path):
        reason = abi.doubt_of_name(request.source)
    if not reason and _we_choose_the_headers():
        reason = abi.doubt_of_headers(request.source, request.include_dirs)
    if reason:
        log.info("triton_winfix: not using %s: %s.", path, reason)
    return reason


def _we_choose_the_headers() -> bool:
    """Return whether we can give a second build other Python headers than the first had."""
    is_wrapped = user_changes.is_build_wrapped() or user_changes.is_check_call_wrapped()
    return is_on("compiler") and not is_wrapped and not user_changes.has_own_builder()


def _with_cause_of_refusal(error: Exception, helper: str) -> Exception:
    from ...diagnosis import builds

    return builds.refusal_of(helper).added_to(error)


def _log_try(request: HelperRequest, step: Try, error: Exception) -> None:
    from ...toolchain import abi

    if step is Try.AS_STOCK and request.passed_over != abi.ANY_PYTHON:
        warn_once(f"A cached helper is used though {request.passed_over}, since no other can be had: {error}")
    else:
        could_not("get a helper at the first try", error)


def _is_repair_on() -> bool:
    return is_on("helpers") or is_on("compiler")


def _has_abi(name: str) -> bool:
    """Return whether that file name says which Python it is for, and says this one."""
    return name.endswith(sysconfig.get_config_var("EXT_SUFFIX"))


def _own_name(name: str) -> str:
    """Return the name under which our helper lies beside Triton's `name`."""
    suffix: str = sysconfig.get_config_var("EXT_SUFFIX")
    stem = name.removesuffix(suffix) if _has_abi(name) else os.path.splitext(name)[0]
    return f"{stem}.winfix{suffix}"


def wrap_temp_files(changes: Changes) -> None:
    """Keep an antivirus from failing a build by holding its temp files. Triton's own clean-up raises then."""
    if not layout.helper_builders():
        raise NotNeeded("this Triton has no function that builds and loads a helper")
    for module in layout.helper_builders():
        Seam(tempfile, Tempfile.TemporaryDirectory).wrap_for(changes, module, _temporary_directory)
        open_patiently_in(changes, module)


def _temporary_directory(call: Call[object]) -> object:
    if call.is_foreign:
        return call()
    return call.adding(ignore_cleanup_errors=True) if call.new_arguments else ScratchFolder()
