"""Runs the scenarios that are named, under a real Windows torch, and prints what each gave."""

import contextlib
import contextvars
import json
import os
import pickle
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from unittest import mock

import triton_winfix  # noqa: F401

# isort: split
import rig
import torch
from packaging.version import Version
from torch._inductor import codecache, config, cpp_builder
from torch._inductor.runtime import triton_heuristics
from windows_faults import inject


def writers_and_readers(folder):
    """10,000 operations on one file. Returns how many were torn or failed."""
    path, contents = codecache.write(folder.name, "bin")[1], [bytes([byte]) * 65536 for byte in (1, 2)]
    Path(path).write_bytes(contents[0])
    torn, failed = [], []

    def work(content):
        for _ in range(2500):
            try:
                if content:
                    codecache.write_atomic(path, content)
                else:
                    with getattr(codecache, "open", open)(path, "rb") as file:  # as inductor's own code opens it
                        data = file.read()
                    torn.extend([1] * (data not in contents))
            except OSError:
                failed.append(1)

    threads = [threading.Thread(target=work, args=(content,)) for content in (*contents, None, None)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return len(torn) + len(failed)


def damaged_module(folder):
    source = f"first = {folder.name!r}\nanswer = 42\n"
    path = Path(codecache.PyCodeCache.write(source)[1])
    path.write_text(source.splitlines()[0])  # cut where it still compiles
    return codecache.PyCodeCache.load(source).answer


def module_edited_with_a_mistake(folder):
    source = f"answer = {folder.name!r}\n"
    path = Path(codecache.PyCodeCache.write(source)[1])
    path.write_text(edited := f"{source}print(answer\n")
    try:
        codecache.PyCodeCache.load(source)
    except RuntimeError as error:
        return "SyntaxError" in str(error) and path.read_text() == edited
    return False


def damaged_module_of_a_cached_graph(folder):
    source = f"call = {folder.name!r}\n"
    key, path = codecache.PyCodeCache.write(source)
    Path(path).write_bytes(bytes(len(source)))
    graph_class = sys.modules.get("torch._inductor.output_code", codecache).CompiledFxGraph
    graph = graph_class.__new__(graph_class)
    vars(graph).update(cache_key=key, source_code=source, current_callable=None)
    try:  # noqa: SIM105
        codecache.FxGraphCache._lookup_graph(
            "f" * 52, [], True, None, *[None] * (Version(torch.__version__) >= Version("2.6"))
        )
    except AssertionError:  # it wants a shape environment
        pass
    pickle.loads(pickle.dumps(graph))
    return Path(path).read_text() == source


def module_removed_before_it_is_loaded(folder):
    key, path = codecache.PyCodeCache.write(f"answer = 42  # {folder.name}")
    os.remove(path)
    return codecache.PyCodeCache.load_by_key_path(key, path).answer


def module_that_names_a_chinese_user(folder):
    return codecache.PyCodeCache.load(f"user = r'C:\\缓存'  # {folder.name}").user


def kernel_with_an_accent_in_a_comment(folder):
    source = f"import triton\n@triton.jit\ndef kernel(x):\n    pass  # José {folder.name}\n"
    return codecache.PyCodeCache.load(source).kernel.src


def folder_at_the_target(folder):
    (folder / "models" / "run").mkdir(parents=True)
    with contextlib.suppress(OSError):
        codecache.write_atomic(str(folder / "models"), b"artifact")
    return (folder / "models" / "run").is_dir()


def no_folder_is_made_for_a_users_path(folder):
    with contextlib.suppress(FileNotFoundError):
        codecache.write_atomic(str(folder / "misspelt" / "artifact"), b"artifact")
    return not (folder / "misspelt").exists()


def times_of_a_header_and_of_a_users_file(folder):
    def write():
        return codecache.write(folder.name, "h")[1], codecache.write("", "txt", specified_dir=str(folder))[1]

    for path in write():
        os.utime(path, (1e9, 1e9))
    return [os.stat(path).st_mtime for path in write()] == [1e9, 1e9]


def text_of_a_generated_module(folder):
    source = f"# {folder.name}\ntext = '''\n# José\n'''\n"
    module = codecache.PyCodeCache.load(source)
    return module.text == "\n# José\n" and Path(module.__file__).read_text() == source


def damaged_best_config(folder):
    kernel = Path(codecache.write(folder.name, "py")[1])
    configs = [rig.triton.Config({"BLOCK_SIZE": block}) for block in (128, 256)]

    def configs_to_try():
        made, meta = [], {"autotune_local_cache": True, "autotune_remote_cache": False}
        heuristic = triton_heuristics.HeuristicType.POINTWISE
        # The autotuner itself needs a GPU. What it is given shows whether autotuning would run.
        with mock.patch.object(triton_heuristics.CachingAutotuner, "__init__", lambda *_, **given: made.append(given)):
            triton_heuristics.cached_autotune(None, list(configs), {}, heuristic, str(kernel), meta)(rig.add)
        made[0]["save_cache_hook"](configs[1], 1000)
        return len(made[0]["configs"])

    counts = [configs_to_try(), configs_to_try()]
    for path in kernel.parent.glob("*.best_config"):
        path.write_text('{"XBLOCK": 2')
    return [*counts, configs_to_try(), configs_to_try()]


def bundle_round_trip(folder):
    """A kernel goes into a bundle, and comes out into a folder that someone else has just opened."""
    from torch._inductor.triton_bundler import TritonBundler

    from triton_winfix.cache import entries

    os.environ["TRITON_CACHE_DIR"] = str(folder / "first")
    with config.patch(bundle_triton_into_fx_graph_cache=True):
        rig.launch()
        (entry,) = (path.parent for path in folder.glob("first/*/add.cubin"))
        TritonBundler.begin_compile()
        TritonBundler.put(entry.name, 0)
        bundle = TritonBundler.collect()[0]
        os.environ["TRITON_CACHE_DIR"] = str(folder / "second")
        target = folder / "second" / entry.name
        target.mkdir(parents=True)
        os.chdir(target)  # Windows lets nobody delete it now
        try:
            TritonBundler.read_and_emit(bundle)
        finally:
            os.chdir(folder)
        (target / "add.cubin").write_bytes(b"")
        TritonBundler.read_and_emit(bundle)
    group = target / "__grp__add.json"
    return "sha256" in group.read_text() and len(entries.read_group(str(group))) > 0


def cl_without_a_developer_prompt(folder):
    (folder / "f.c").write_text("__declspec(dllexport) int f(void) { return 1; }")
    before = dict(os.environ)
    (getattr(cpp_builder, "_run_compile_cmd", None) or cpp_builder.run_command_line)(
        "cl f.c /LD /OUT:f.dll", str(folder)
    )
    return (folder / "f.dll").exists() and dict(os.environ) == before


def cl_that_speaks_russian(folder):
    from triton_winfix import text

    inject(text, "code_pages", lambda: text.CodePages("cp866", "cp866", "cp1251"))
    os.environ["CL_FAILS"] = "1"
    try:
        return cl_without_a_developer_prompt(folder)
    finally:
        del os.environ["CL_FAILS"]


def no_msvc(folder):
    saved = {name: os.environ.pop(name) for name in ("PROGRAMFILES", "PROGRAMFILES(X86)")}
    try:
        return cl_without_a_developer_prompt(folder)
    finally:
        os.environ.update(saved)


def static_launcher_for_a_chinese_user(folder):
    """Its default is off, and the program's own setting still wins."""

    def turn_on():
        config.use_static_cuda_launcher = True
        return config.use_static_cuda_launcher

    return [config.use_static_cuda_launcher, contextvars.copy_context().run(turn_on)]  # so that the setting ends here


def outcome(scenario):
    folder = Path(tempfile.mkdtemp(prefix=scenario.__name__))
    try:
        return scenario(folder)
    except Exception as error:
        return f"{type(error).__name__}: {error!s} {traceback.format_exc(-1)}"


print(json.dumps({name: outcome(globals()[name]) for name in sys.argv[1:]}))
