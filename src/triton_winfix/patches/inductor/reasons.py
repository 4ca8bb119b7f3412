"""Names the function that `torch.compile` works on, and the reason that torch gives, for the notice of a long wait."""

from __future__ import annotations

import os
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import CodeType
from typing import Any

from ... import notices
from ...cache import places
from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue, intercept
from ...logs import attempting
from .inductor_shapes import AutogradCache, ConvertFrame, FxGraphCache, InProcessFxCompile

_NO_REASON_YET = "It is tracing it or loading it from the cache, as at every start."
_TO_AVOID = "To avoid that,"
_LONGEST_QUOTE = 160
_NAME = r"[A-Za-z_][\w.]*(?:\[\d+\][\w.]*)*"  # it ends before a key that is a string


@dataclass
class _Findings:
    """What torch has said so far about the compile of one function."""

    task: notices.Task
    change: str = ""  # why an earlier compile in this process does not serve
    tracing: str = ""  # why the tracing that comes before inductor cannot be kept


_current: ThreadValue[_Findings] = ThreadValue()
# The key of the graph that inductor last looked for, or why it has none.
_lookup: ThreadValue[tuple[str, str] | None] = ThreadValue()
_names: dict[object, str] = {}  # by dynamo's number for the function, since a backward pass is compiled later


def apply(changes: Changes) -> None:
    convert_frame, has_wrapped_the_rest = sys.modules["torch._dynamo.convert_frame"], False

    def compile_frame(call: Call[object], /, code: CodeType, *args: object, **options: object) -> object:
        nonlocal has_wrapped_the_rest
        if not has_wrapped_the_rest:  # these modules import dynamo, so they may be half imported until now
            has_wrapped_the_rest = True
            _wrap_the_caches(changes)
        name = _names[getattr(options.get("compile_id"), "frame_id", None)] = _name_of(code)
        with _announcing(name), _lookup.set_to(None):
            return call()

    if sys.modules["torch"].__version__ < "2.6.0.dev0":  # torch's own type, which compares as a version
        raise NotNeeded("it needs torch 2.6 or later")
    Seam(convert_frame, ConvertFrame._compile).wrap(changes, compile_frame)
    plural = "get_and_maybe_log_recompilation_reasons"
    name = plural if hasattr(convert_frame, plural) else plural.removesuffix("s")  # torch 2.6
    intercept(changes, convert_frame, name, _note_the_change)


def _generate(call: Call[object], /, self: object, *args: object, **options: object) -> object:
    """Tell the notice why the cache has missed, and compile. A compile outside any function is a backward pass."""
    with nullcontext() if _current.value else _announcing(_name_of_a_later_graph()):
        with attempting("find why a graph is compiled", Exception):
            _explain(_state_of_the_cache())
        return call()


def _wrap_the_caches(changes: Changes) -> None:
    def wrap_generation(compile_fx: Any) -> None:
        Seam(compile_fx._InProcessFxCompile, InProcessFxCompile.codegen_and_compile).wrap(changes, _generate)

    def wrap_keys(codecache: Any) -> None:
        Seam(codecache.FxGraphCache, FxGraphCache.prepare_key).wrap(changes, _prepare_key)

    def wrap_tracing_keys(autograd_cache: object) -> None:
        Seam(autograd_cache, AutogradCache.autograd_cache_key).wrap(changes, _autograd_cache_key)

    try:
        changes.when_imported("torch._inductor.compile_fx", wrap_generation)
        changes.when_imported("torch._inductor.codecache", wrap_keys)
        changes.when_imported("torch._functorch._aot_autograd.autograd_cache", wrap_tracing_keys)
    except Exception as error:
        changes.stand_down(error)


@contextmanager
def _announcing(name: str) -> Iterator[None]:
    task = notices.Task(f"torch.compile is compiling {name}", is_kept=False, why=_NO_REASON_YET, awaits_a_reason=True)
    with _current.set_to(_Findings(task)), notices.announce_if_slow(task):
        yield


def _explain(state_of_the_cache: str = "") -> None:
    if _current.value and (why := f"{_current.value.change} {state_of_the_cache}".strip()):
        notices.give_reason(_current.value.task, why)


def _name_of(code: CodeType) -> str:
    """Return the function's name and file. After a graph break, dynamo compiles the rest under a longer name."""
    name = re.sub(r"torch_dynamo_resume_in_|_at_\d+$", "", getattr(code, "co_qualname", code.co_name))
    if code.co_filename.replace("\\", "/").endswith("torch/_dynamo/external_utils.py"):
        return "a module or a function of torch's own"  # dynamo has put its wrapper round it
    return f"{name} ({os.path.basename(code.co_filename)})"


def _name_of_a_later_graph() -> str:
    with attempting("name a backward pass", Exception):
        frame_id = sys.modules["torch._guards"].CompileContext.current_compile_id().frame_id
        return f"the backward pass of {_names[frame_id]}"
    return "a graph"


def _note_the_change(function: Any, _: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Note the guard that has failed, for the function's latest compile. dynamo asks for it before each recompile."""
    failures = function(*args, **kwargs)
    with attempting("read why dynamo compiles again", Exception):
        if _current.value and failures:
            _current.value.change = describe_change(failures[0])
            _explain()
    return failures


def describe_change(failure: str) -> str:
    """Return in plain words what a failed guard says, with the habit that avoids it.

    A guard can hold a prompt, and people post their logs. So only a name and numbers are taken from it.
    """
    guard = re.sub(r"\b[LG]\['(\w+)'\]", r"\1", re.sub(r"^[\d/_]+: ", "", failure))
    habit = "keep it the same"
    if size := re.match(rf"tensor '({_NAME}).*' size mismatch at index \d+\. expected (\d+), actual (\d+)", guard):
        change = f"a size of {size[1]} has changed from {size[2]} to {size[3]}"
        is_special = min(int(size[2]), int(size[3])) < 2  # these get their own compile in any case
        habit = "keep to one size" if is_special else "keep to one size, or compile with dynamic=True"
    elif tensor := re.match(rf"tensor '({_NAME}).*' (dtype|stride|rank|requires_grad) mismatch", guard):
        change = f"the {tensor[2]} of {tensor[1]} has changed"
    elif value := re.match(rf"({_NAME}) (?:==|is) (?:(-?\d[\d.e+-]*)|(True|False|None))(?!\S)", guard):
        change = f"{value[1]} is no longer {value[2] or value[3]}"
        habit += ", or pass it as a tensor" if value[2] else ""
    elif state := re.match(r"GLOBAL_STATE changed: (\w+)", guard):
        change = f"torch's {state[1]} has changed"
    elif name := re.match(rf"(?:len\(|___check_\w+_id\()?({_NAME})(?:[\[,)]| ==| is )", guard):
        change = f"{name[1]} has changed"
    else:
        change = "something that it reads has changed, which TORCH_LOGS=recompiles shows"
    return f"It compiles again because {change}. {_TO_AVOID} {habit}."


def _state_of_the_cache() -> str:
    """Return why the cache has no result for the graph, and whether it will have one."""
    config = sys.modules["torch._inductor.config"]
    if config.force_disable_caches:
        return "The result cannot be kept, because TORCHINDUCTOR_FORCE_DISABLE_CACHES or the program turns caches off."
    if not config.fx_graph_cache:
        return "The result cannot be kept, because TORCHINDUCTOR_FX_GRAPH_CACHE or the program turns the cache off."
    if not _lookup.value:
        return "It is generating kernels."
    key, bypass = _lookup.value
    if bypass:
        return f"The result cannot be kept until the program avoids this: {_first_words(bypass)}."
    known, folder = _current.value, sys.modules["torch._inductor.codecache"].FxGraphCache._get_tmp_dir_for_key(key)
    if known and known.change:
        miss = ""
    elif os.path.isdir(folder) and os.listdir(folder):
        miss = "What the cache has for it cannot be used: it is for other sizes, or it is damaged."
    else:
        miss = "It is the first time with this cache."
    return " ".join(filter(None, (miss, _how_it_is_kept(), known.tracing if known else "")))


def _how_it_is_kept() -> str:
    root = places.inductor_root()
    if not places.is_temporary(root):
        return "The result will be kept for the next start."
    is_on_offer = places.lasting_root() and not os.path.exists(places.lasting_marker())
    can_set_up = is_on_offer and root == places.temporary_root()
    fix = "`triton-winfix setup` gives it" if can_set_up else "TORCHINDUCTOR_CACHE_DIR can name"
    return f"The result will be kept, but in a temporary folder. {fix} a lasting one."


def _prepare_key(call: Call[Any], /, *args: object, **options: object) -> Any:
    answer = call()
    with attempting("read inductor's key", Exception):
        key, about = answer
        _lookup.value = (key[0], "") if key else ("", str(about["cache_bypass_reason"]))
    return answer


def _autograd_cache_key(call: Call[object], /, *args: object, **options: object) -> object:
    try:
        return call()
    except Exception as error:  # this is how torch says that it cannot keep its tracing
        if known := _current.value:
            kind = type(error).__name__
            what = _first_words(str(error)) if kind.startswith("Bypass") else kind
            known.tracing = f"It is traced at every start, until the program avoids this: {what}."
            known.task.why = f"{known.change} {known.tracing}".strip()
        raise


def _first_words(text: str) -> str:
    """Return torch's own words at the start of `text`. A value of the program's could follow a quote or a colon."""
    return textwrap.shorten(re.split(r"[^\w ,.-]|\. ", text)[0].rstrip(". "), _LONGEST_QUOTE)
