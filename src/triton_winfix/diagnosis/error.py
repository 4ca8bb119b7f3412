"""Defines `Error`, which stands for a live exception or one in a log, and tells where it was raised."""

from __future__ import annotations

import re
import sys
import traceback
from dataclasses import dataclass
from functools import lru_cache

from ..logs import attempting

INDUCTOR = "torch/_inductor/"
ATTENTION = ("sageattention/", "flash_attn/", "xformers/")

# An error that these raise is their caller's.
_PLUMBING = {"triton_winfix", "wrapt", "setuptools", "pkg_resources", "_distutils_hack"}
_INSTALLED = re.compile(r"(?:.*/)?(?:site-packages|dist-packages|custom_nodes)/(.*)", re.IGNORECASE)
_OF_TRITON = r"(?:runtime|compiler|language|backends|common|_C)/|(?:knobs|testing|windows_utils)\.py"
# Frozen, editable, or after --target. A program may have a folder of its own with Triton's name.
_ELSEWHERE = re.compile(rf"(?:.*/)?((?:triton/(?:{_OF_TRITON})|torch/|triton_winfix/).*)")
# An embedded Python's frames have relative paths.
_STANDARD = re.compile(r"(?:^|/[Ll]ib/|/python3[\d.]+(?:\.zip)?/)(\w+)(?:/[\w/]+)?\.py$")
# What shows where an error was raised, although dynamo has hidden its frames or they were not pasted.
_SIGNS = (
    (re.compile(r"\[(Errno|WinError) .*/(\.triton/cache|triton/\d+)/"), "triton/runtime/cache.py"),
    (re.compile(r"\[(Errno|WinError) .*/(torchinductor_[^/]*|triton_winfix/torch)/"), "torch/_inductor/codecache.py"),
    (re.compile(r"^triton\.\w+\.[\w.]+:|Triton Error \[(CUDA|HIP|ZE)\]"), "triton/"),
    (re.compile(r"^torch\._inductor\.|^InductorError:|backend='inductor' raised:"), INDUCTOR),
)
_BACKENDS = {"amd": ("amd", "HIP"), "xpu": ("intel", "ZE")}
_NO_MEMORY = re.compile(
    r"(?i)out.?of.?memory|(\b|Array)MemoryError|allocation on device|not enough memory|paging file is too small"
    r"|bad.alloc|ALLOC_FAILED|can(no|')t allocate memory|memory allocation fail"
    r"|(WinError|os error) (8|14|1455)\b|Errno 12\b"  # the system translates its own words
)
_LONGEST_HEAD = 2000
_MOST_OF_A_GROUP = 15  # as many as Python prints


@dataclass(frozen=True)
class Error:
    """An exception, or a stretch of a log. Text that names no exception has no `type`."""

    type: str = ""
    message: str = ""
    frames: tuple[str, ...] = ()  # the traceback's files, the innermost last
    is_live: bool = False  # it has just happened in this process
    was_outlived: bool = False  # the program went on to other work

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))

    @property
    def is_ours(self) -> bool:
        """Return whether the error is one that we explain: it comes from Triton, inductor or an attention package."""
        return self.is_raised_in("triton/", INDUCTOR, *ATTENTION) and not self.can_strike_anywhere

    @property
    def can_strike_anywhere(self) -> bool:
        """Return whether it is a lack of memory or Ctrl-C, for which the place where it was raised means nothing."""
        return "Interrupt" in self.type or bool(_NO_MEMORY.search(str(self)[:_LONGEST_HEAD]))

    @property
    def maker(self) -> str | None:
        """Return "amd" or "xpu" if the error comes from that backend of Triton's."""
        for maker, (backend, name) in _BACKENDS.items():
            if f"Triton Error [{name}]" in self.message or self.passes_through(f"triton/backends/{backend}/"):
                return maker
        return None

    def is_raised_in(self, *places: str) -> bool:
        """Return whether the error was raised in one of `places`, such as "triton/runtime/"."""
        head, frames = _slashes(str(self)[:_LONGEST_HEAD]), self._own_frames()
        homes = [_in_package(frames[-1])] if frames else []
        homes += [home for sign, home in _SIGNS if sign.search(head)]
        return any(home.startswith(places) for home in homes)

    def passes_through(self, place: str) -> bool:
        return any(_in_package(each).startswith(place) for each in self.frames)

    def caller(self) -> str | None:
        """Return the innermost file of the traceback that is neither Triton's nor torch's."""
        frames = [each for each in self._own_frames() if package_of(each) not in ("triton", "torch")]
        return frames[-1] if frames else None

    def calling_package(self) -> str | None:
        caller = self.caller()
        return package_of(caller) if caller else None

    def _own_frames(self) -> list[str]:
        """Return the traceback's files without the standard library and the packages that only pass a call on."""
        return [each for each in self.frames if not _is_plumbing(each)]


def chain_of(exception: BaseException) -> list[BaseException]:
    """Return the exceptions that Python prints for `exception`, which comes last."""
    chain: dict[int, BaseException] = {}
    waiting: list[BaseException | None] = [exception]
    while waiting:
        current = waiting.pop()
        if current is not None and id(current) not in chain:
            chain[id(current)] = current
            waiting.append(current.__cause__ if current.__suppress_context__ else current.__context__)
            if sys.version_info >= (3, 11) and isinstance(current, BaseExceptionGroup):  # noqa: F821
                waiting += current.exceptions[:_MOST_OF_A_GROUP]
    return list(reversed(chain.values()))


def errors_of(exception: BaseException) -> list[Error]:
    """Return each distinct error in the chain of `exception`, which comes last."""
    chain, caught_in = chain_of(exception), getattr(exception.__traceback__, "tb_frame", None)
    # A patch catches an error deep inside Triton, so its own traceback lacks the callers.
    stack = traceback.walk_stack(caught_in.f_back) if caught_in and caught_in.f_back else ()
    callers = tuple(frame.f_code.co_filename for frame, _ in stack)[::-1]
    # One that is only the context of a later error was handled. The later one may be about anything.
    handled = {id(each.__context__) for each in chain if not each.__suppress_context__}
    errors = []
    for each in chain:
        kind, frames, message = type(each), _files_of(each), ""
        with attempting("read an error's message", Exception):
            message = str(each)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        errors.append(Error(name, message, callers + frames, is_live=True, was_outlived=id(each) in handled))
    return list(dict.fromkeys(errors))


def _files_of(exception: BaseException) -> tuple[str, ...]:
    return tuple(frame.f_code.co_filename for frame, _ in traceback.walk_tb(exception.__traceback__))


def package_of(path: str) -> str | None:
    """Return the name of the installed package, or of ComfyUI's custom node, that holds this file."""
    return _in_package(path).partition("/")[0].removesuffix(".py") or None


@lru_cache(maxsize=1000)
def _in_package(path: str) -> str:
    """Return `path` from its package's name on, as in torch/lib/c10.dll, or "" for a file of no package."""
    found = _INSTALLED.match(_slashes(path)) or _ELSEWHERE.match(_slashes(path))
    return found[1] if found and not _is_standard(path) else ""


@lru_cache(maxsize=1000)
def _is_plumbing(path: str) -> bool:
    return package_of(path) in _PLUMBING or _is_standard(path)


def _is_standard(path: str) -> bool:
    """Return whether `path` is in the standard library. It goes by names, since the log may be another Python's."""
    found = _STANDARD.search(_slashes(path))
    return path.startswith("<frozen") or bool(
        found and found[1] in sys.stdlib_module_names and not _INSTALLED.match(_slashes(path))
    )


def _slashes(path: str) -> str:
    return path.replace("\\\\", "/").replace("\\", "/")
