"""Errors that no row knows, and logs that could lead to false blame. This is on a fixture of a Windows machine."""

import textwrap
from types import SimpleNamespace

import pytest

from lab import installs, stacks
from lab.environment import diagnosis
from triton_winfix.diagnosis import driver
from triton_winfix.diagnosis.finding import UNKNOWN
from triton_winfix.toolchain import compilers, headers

HEALTHY = {"torch": "2.8.0+cu128", "wants": "3.4.0", "triton": "3.4.0", "gpu": 89}
WRONG_PAIR = HEALTHY | {"triton": "3.8.0"}
NEW = "TypeError: something that nobody has seen"
NO_CAUSE = "The cause of this error is unknown."
KITCHEN = "Found comfy_kitchen backend triton: {'unavailable_reason': \"ImportError: No module named 'triton'\"}\n"
SHAPES = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (77x768 and 4096x3072)", "torch/nn/modules/linear.py"


@pytest.fixture
def log(environment):
    def traceback(line, *files, site=environment.site):
        frames = "".join(f'  File "{site}/{file}", line 9, in run\n    value = call(argument)\n' for file in files)
        return f"Traceback (most recent call last):\n{frames}{line}\n"

    return traceback


def explained(text):
    found = diagnosis(text)
    return SimpleNamespace(
        certain=[each for each in found.findings if each.certain],
        possible=[each for each in found.findings if not each.certain and each.id != UNKNOWN],
        messages=list(map(str, found.findings)),
        unknown=found.last_unknown,
        other_python=found.other_python,
    )


def causes(found):
    return " ".join(each.cause for each in found)


@pytest.mark.parametrize(
    ("machine", "line", "file", "cause"),
    [
        (WRONG_PAIR, NEW, "torch/_inductor/runtime/hints.py", "do not pair"),
        (WRONG_PAIR, "AssertionError", "triton/compiler/compiler.py", "do not pair"),
        (WRONG_PAIR, "BackendCompilerFailed: backend='inductor' raised:\nKeyError: 1", "torch/_dynamo/a.py", "pair"),
        (HEALTHY | {"triton": None}, NEW, "sageattention/core.py", "Triton is not installed"),
        (HEALTHY | {"sageattention": "2.2.0+cu128torch2.7.1"}, NEW, "sageattention/core.py", "built for torch 2.7"),
        (HEALTHY | {"gpu": 75, "triton": "3.4.0"}, NEW, "triton/compiler/compiler.py", "only simple kernels"),
        (HEALTHY | {"gpu": 86}, "ValueError: no conversion to fp8e4b8", "triton/language/core.py", "has no float8"),
        (HEALTHY | {"torch": "2.8.0"}, NEW, "triton/runtime/driver.py", "CPU-only"),
    ],
)
def test_an_unknown_error_of_ours_gets_the_problems_of_this_pc(environment, log, machine, line, file, cause):
    environment.has(**machine)
    installs.replace(environment.site / "sageattention/__init__.py", "")
    answer = explained(log(line, "app/main.py", file))
    assert answer.certain == []
    assert cause in causes(answer.possible)
    assert answer.messages[0].startswith("This may be the cause")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("triton.compiler.errors.CompilationError: at 1:0:", "do not pair"),
        ("torch._inductor.exc.InductorError: KeyError: 'dims'\n\nSet TORCH_LOGS", "do not pair"),
        ("Message: backend='inductor' raised:\nValueError: no fp8 here\n    ^\nPrompt executed", "has no float8"),
    ],
)
def test_without_a_traceback_its_type_can_show_where_an_error_was_raised(environment, text, cause):
    environment.has(**WRONG_PAIR | {"gpu": 86})
    assert cause in causes(explained(text).possible)


@pytest.mark.parametrize(
    "line",
    [
        "ConnectionError: cannot connect to triton at port 8001",
        "KeyError: 'triton'",
        "ValueError: This node needs Triton!",
        "RuntimeError: sageattention is not new enough",
    ],
)
def test_a_word_in_a_message_is_no_evidence(environment, log, line):
    environment.has(**HEALTHY | {"triton": None})
    assert explained(line).messages == explained(log(line, "node/a.py")).messages == []


@pytest.mark.parametrize(
    ("machine", "line", "file"),
    [
        ({"torch": "2.8.0+rocm7.1", "gpu": 75}, "RuntimeError: PassManager::run failed", "triton/compiler/a.py"),
        ({"gpu": 120, "torch": "2.8.0+cu126"}, "RuntimeError: Triton Error [HIP]: no such thing", "node/a.py"),
        ({"gpu": 75}, "RuntimeError: PassManager::run failed", "triton/backends/intel/compiler.py"),
        ({"torch": "2.8.0+xpu"}, "RuntimeError: 0 active drivers ([])", "triton/runtime/driver.py"),
        ({"triton": "3.8.0+git1234"}, NEW, "triton/compiler/compiler.py"),
    ],
)
def test_neither_nvidias_advice_nor_torchs_pairing_reaches_another_triton(environment, log, machine, line, file):
    environment.has(**HEALTHY | machine)
    assert explained(log(line, file)).messages == [NO_CAUSE]


def test_a_traceback_whose_first_line_was_not_pasted_keeps_its_frames(environment, log):
    environment.has(**WRONG_PAIR)
    text = log(NEW, "app/main.py", "triton/compiler/compiler.py").partition("\n")[2]
    assert "do not pair" in causes(explained(text).possible)


@pytest.mark.parametrize("triton", [None, "3.8.0"])
def test_inductor_on_the_cpu_needs_no_triton(environment, log, triton):
    environment.has(torch="2.8.0", wants="3.4.0", triton=triton)
    assert explained(log(NEW, "torch/_inductor/codegen/cpp.py")).possible == []


def test_a_crash_has_its_innermost_frame_first(environment):
    environment.has(**WRONG_PAIR)
    frames = (
        f'  File "{environment.site}/{file}", line 9 in run\n' for file in ("triton/compiler/a.py", "app/main.py")
    )
    crash = f"Windows fatal exception: access violation\n\nCurrent thread (most recent call first):\n{''.join(frames)}"
    assert "do not pair" in causes(explained(crash).possible)


def test_on_a_healthy_pc_the_cause_is_unknown(environment, log):
    environment.has(**HEALTHY)
    assert explained(log(NEW, "triton/compiler/compiler.py")).messages == [NO_CAUSE]


def test_an_unknown_error_of_inductors_gets_the_way_out(environment, log):
    environment.has(**HEALTHY)
    (message,) = explained(log(NEW, "torch/_inductor/graph.py")).messages
    assert message.startswith(f"{NO_CAUSE}\nRun that model without torch.compile.")


def test_a_driver_that_did_not_answer_is_named(environment, log, monkeypatch):
    environment.has(**HEALTHY)
    monkeypatch.setattr(driver, "_answers", [driver.SILENT])
    assert "did not answer" in causes(explained(log(NEW, "triton/compiler/compiler.py")).possible)
    assert "did not answer" in causes(explained("RuntimeError: PassManager::run failed").possible)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "sageattention/core.py"),
        ("RuntimeError: Triton Error [CUDA]: out of memory", "triton/compiler/compiler.py"),
        ("torch.OutOfMemoryError: Allocation on device", "torch/_inductor/runtime/triton_heuristics.py"),
        ("KeyboardInterrupt", "triton/compiler/compiler.py"),
        ("comfy.model_management.InterruptProcessingException", "torch/_inductor/utils.py"),
        ("FileNotFoundError: [Errno 2] No such file: 'D:\\\\my triton\\\\models\\\\wan.safetensors'", "comfy/utils.py"),
        ("ValueError: Model D:\\sageattention-comfy\\vae.pt is not found", "comfy/sd.py"),
        ("ValueError: numpy.dtype size changed, may indicate binary incompatibility", "scipy/_lib/a.py"),
        ("ImportError: DLL load failed while importing onnxruntime_pybind11_state: failed", "onnxruntime/capi/a.py"),
        ("ModuleNotFoundError: No module named 'insightface'", "node/a.py"),
        ("ModuleNotFoundError: No module named 'tritonclient'", "app/main.py"),
        ("ConnectionError: The Triton Inference Server does not answer", "app/main.py"),
        ("SafetensorError: Error while deserializing header: HeaderTooLarge", "safetensors/torch.py"),
        ("subprocess.CalledProcessError: Command '['cl.exe', 'a.c']' returned non-zero exit status 2.", "pip/a.py"),
        ("KeyboardInterrupt", "triton/runtime/build.py"),
        ("RuntimeError: CUDA error at csrc/cuda_utils.cpp:31", "pointnet/a.py"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'models/wan_sageattn.json'", "node/a.py"),
        ("TypeError: f() got an unexpected keyword argument 'use_triton'", "node/a.py"),
        ("ImportError: DLL load failed while importing _fused_adam: not found", "deepspeed/a.py"),
        ("InductorError: Failed to run a block\nCUDA out of memory. Tried to allocate", "torch/_inductor/graph.py"),
        ("OSError: [WinError 1455] The paging file is too small for this operation", "torch/_inductor/graph.py"),
        ("OSError: [WinError 1455] 页面文件太小", "triton/runtime/build.py"),
        ("OSError: [WinError 8] Nicht genug Speicher", "triton/backends/nvidia/compiler.py"),
        ("OSError: [Errno 12] Ne peut allouer de la mémoire", "triton/backends/nvidia/compiler.py"),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory", "torch/_inductor/utils.py"),
        ("PTXASError: It failed\nstderr:\nptxas fatal : Memory allocation failure", "triton/compiler/compiler.py"),
        ("RuntimeError: bad allocation", "triton/compiler/compiler.py"),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED", "torch/_inductor/utils.py"),
        ("RuntimeError: CUDA_ERROR_OUT_OF_MEMORY", "triton/compiler/compiler.py"),
        ("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 3 GiB", "triton/runtime/interpreter.py"),
        SHAPES,
    ],
)
def test_an_error_that_only_looks_near_stays_unexplained(environment, log, line, file):
    environment.has(**WRONG_PAIR)
    assert explained(KITCHEN + log(line, "sageattention/core.py", file)).messages == []


@pytest.mark.parametrize("first", ["InductorError: Failed to run a block", "!!! Exception !!! Triton Error [CUDA]"])
def test_out_of_memory_on_the_next_line_starts_no_examination_even_without_a_traceback(environment, first):
    environment.has(**WRONG_PAIR)
    assert explained(f"{first}\nSomething that nobody has seen\n").possible
    assert explained(f"{first}\nCUDA out of memory. Tried to allocate\n").messages == []


@pytest.mark.parametrize("notice", [KITCHEN, "Optional speed-up is off: No module named 'triton'\n", "xformers"])
def test_a_harmless_notice_is_not_blamed_for_a_later_error(environment, log, notice):
    environment.has(**HEALTHY | {"triton": None})
    if notice == "xformers":
        notice = log("ModuleNotFoundError: No module named 'triton'", "xformers/__init__.py")
    assert explained(notice + log(*SHAPES)).messages == []
    stopped = notice + log("ModuleNotFoundError: No module named 'triton'", "node/a.py")
    assert causes(explained(stopped).certain) == "Triton is not installed."


def test_xformers_notice_alone_is_called_harmless(environment, log):
    environment.has(**HEALTHY | {"triton": None})
    caught = log("ModuleNotFoundError: No module named 'triton'", "xformers/__init__.py")
    for rest in (caught, "Error caught was: No module named 'triton'"):
        (message,) = explained(f"A matching Triton is not available, some optimizations\n{rest}").messages
        assert message.endswith("Nothing is needed.")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (r"[Errno 2] No such file: 'C:\\Temp\\torchinductor_ana\\triton\\0\\ab\\k.json'", "260 characters"),
        (r"[WinError 183] Cannot create a file: 'C:\\Temp\\torchinductor_ana\\cache\\.1.2.tmp'", "cannot replace"),
    ],
)
def test_a_file_of_a_cache_stands_for_the_frames_that_dynamo_hides(log, error, cause):
    text = log(f"BackendCompilerFailed: backend='inductor' raised:\nOSError: {error}", "torch/_dynamo/output_graph.py")
    assert cause in causes(explained(text).certain)


NO_TRITON = "ModuleNotFoundError: No module named 'triton'"


def test_a_package_that_the_program_has_done_without_is_not_blamed(environment, log):
    environment.has(**HEALTHY | {"triton": None})
    notice = "Could not load sageattention: No module named 'triton'\n"
    texts = [
        notice + log("ModuleNotFoundError: No module named 'insightface'", "node/a.py"),
        f"{notice}got prompt\nFailed to validate prompt\n",
        "xformers not available\nPrompt executed in 2 seconds\n",
        log(NO_TRITON, "a.py") + "\nDuring handling of the above exception:\n\n" + log(*SHAPES),
        log("RuntimeError: No available kernel for flash attention", "torch/nn/functional.py"),
    ]
    answers = [explained(text) for text in texts]
    assert [answer.certain + answer.possible for answer in answers] == [[]] * len(texts)


@pytest.mark.parametrize(
    "sequel", ["got prompt\nPrompt executed", f"!!! Exception !!! {SHAPES[0]}", "KeyboardInterrupt"]
)
@pytest.mark.parametrize(
    "notice",
    [
        "Could not import flash_attn, falling back to SDPA",
        "site-packages/triton/windows_utils.py:12: UserWarning: Failed to find MSVC.",
    ],
)
def test_a_complaint_after_which_the_program_went_on_is_not_blamed(environment, notice, sequel):
    environment.has(**WRONG_PAIR)
    assert explained(f"{notice}\n{sequel}\n").messages == []


@pytest.mark.parametrize(
    "text",
    [
        "Failed to import flash_attn: ImportError: cannot import name 'x'\nStarting server\ngot prompt\n",
        "Could not import flash_attn\nModuleNotFoundError: No module named 'insightface'\n",
        "Could not import flash_attn\n- **Exception Message:** No module named 'insightface'\n",
        "Could not import flash_attn\nLoading checkpoint\nLoading VAE\nCUDA out of memory.\n",
        "ModuleNotFoundError: No module named 'flash_attn'\nUsing SDPA\ngot prompt\nFailed to validate prompt\n",
    ],
)
def test_a_notice_is_not_blamed_in_a_log_without_a_traceback(environment, text):
    environment.has(**HEALTHY)
    assert explained(text).messages == []


@pytest.mark.parametrize("last", ["KeyboardInterrupt", "torch.OutOfMemoryError: Allocation on device"])
def test_an_error_whose_handler_is_cut_short_is_not_examined(environment, log, last):
    environment.has(**WRONG_PAIR)
    first, second = log("KeyError: 1", "triton/runtime/autotuner.py"), log(last, "node/a.py")
    assert "do not pair" in causes(explained(first).possible)
    handled = f"\nDuring handling of the above exception:\n\n{second}"
    assert explained(first + handled).messages == []
    assert explained(first + handled * 2).messages == []


@pytest.mark.parametrize("form", ["KSampler\n{}\n", "Error running sage attention: {}\nProcessing interrupted\n"])
def test_a_failed_build_is_known_without_the_name_of_its_error(environment, form):
    environment.has(**HEALTHY)
    tcc = f"{environment.site}/triton/runtime/tcc/tcc.exe"
    text = form.format(f"Command '['{tcc}', 'cuda_utils.c']' returned non-zero exit status 1.")
    assert "could not build" in causes(explained(text).certain)


def report_of(traceback):
    """What ComfyUI's dialog makes of a traceback."""
    _, *frames, line = traceback.splitlines(keepends=True)
    kind, _, message = line.partition(": ")
    head = f"- **Exception Type:** {kind}\n- **Exception Message:** {message}"
    return f"{head}\n## Stack Trace\n```\n{''.join(frames)}```\n## System Information\n## Logs\nStarting server\n"


@pytest.mark.parametrize(
    ("kind", "file", "is_examined"),
    [
        ("TypeError", "triton/compiler/compiler.py", True),
        ("torch._inductor.exc.InductorError", "node/a.py", True),
        ("TypeError", "node/a.py", False),
        ("MemoryError", "triton/compiler/compiler.py", False),
    ],
)
def test_the_report_of_comfyuis_dialog_has_its_frames_below_its_message(environment, log, kind, file, is_examined):
    environment.has(**WRONG_PAIR)
    answer = explained(report_of(log(f"{kind}: foo", "sageattention/core.py", file)))
    assert ("do not pair" in causes(answer.possible)) == is_examined


def test_the_frames_of_a_report_show_another_system():
    root = "/opt" if stacks.WINDOWS else "D:/art"
    report = report_of(f'Traceback\n  File "{root}/node.py", line 9, in run\n    import triton\n{NO_TRITON}\n')
    assert explained(report).other_python == f"{root}/node.py"


def test_ctrl_c_lends_its_frames_to_no_later_line(environment, log):
    environment.has(**WRONG_PAIR)
    text = log("KeyboardInterrupt", "triton/runtime/build.py").partition("\n")[2] + "ERROR `conda run` failed.\n"
    assert explained(text).messages == []


def test_xformers_without_cuda_beside_a_cpu_torch_is_torchs_fault(environment):
    environment.has(**HEALTHY | {"torch": "2.8.0+cpu"})
    assert "CPU-only" in causes(explained("xFormers wasn't build with CUDA support").certain)


def test_an_error_that_has_ended_a_prompt_is_no_notice(environment, log):
    environment.has(**HEALTHY | {"triton": None})
    text = log(*SHAPES) + "!!! Exception during processing !!! No module named 'triton'\nPrompt executed\n"
    assert causes(explained(text).certain) == "Triton is not installed."


def test_powershells_record_is_not_the_error(environment, log):
    environment.has(**WRONG_PAIR)
    header, rest = log(NEW, "triton/compiler/compiler.py").split("\n", 1)
    record = (
        "    + CategoryInfo          : NotSpecified: (:String) [], RemoteException\n    + Id : NativeCommandError\n"
    )
    assert "do not pair" in causes(explained(f"python.exe : {header}\n{record}{rest}").possible)


@pytest.mark.parametrize(
    "text",
    [
        "Traceback (most recent call last)\nFile ~\\u\\Lib\\site-packages\\a.py:9, in f\n---> 9 f()\n",
        'Traceback (most recent call last):\n  File "C:\\Users\\***\\site-packages\\a.py", line 9, in f\n',
        'Traceback (most recent call last):\n  File "...\\venv\\site-packages\\a.py", line 9, in f\n',
        "** Python executable: E:\\art\\python_embeded\\python.exe\n",
    ],
)
def test_a_log_of_another_python_is_recognised_by_other_signs_too(environment, text):
    assert explained(text + NO_TRITON).other_python


@pytest.mark.parametrize("option", ["/I", "-I", "-L", "/LIBPATH:"])
def test_a_compilers_option_is_no_part_of_the_path(option):
    site = "E:\\python\\Lib\\site-packages"
    assert explained(f"Failed to compile: ['cl.exe', '{option}{site}\\triton']").other_python == site


def test_the_end_of_a_folders_name_is_no_drive(environment):
    assert not explained(f"LD_LIBRARY_PATH=/cuda/lib:{environment.site}/nvidia\n{NO_TRITON}").other_python


def test_a_known_error_does_not_stand_for_a_later_one(environment, log):
    environment.has(**HEALTHY | {"triton": None})
    answer = explained(log("ModuleNotFoundError: No module named 'triton'", "node/a.py") + log(*SHAPES))
    assert causes(answer.certain) == "Triton is not installed."
    assert str(answer.unknown) == SHAPES[0]


@pytest.mark.parametrize(
    "site", ["E:\\art\\python_embeded\\Lib\\site-packages", "/opt/env/lib/python3.12/site-packages"]
)
def test_another_pythons_log_gets_no_fix_that_is_worked_out_here(environment, log, site):
    environment.has(**WRONG_PAIR)
    text = log(NO_TRITON, "torch/a.py", site=site) + log(NEW, "triton/a.py", site=site)
    answer = explained(text)
    assert answer.other_python == site
    assert answer.possible == []
    (finding,) = answer.certain
    assert finding.how_to_fix.commands == ()
    assert "2.8.0" not in str(finding)


@pytest.fixture
def can_build(environment, monkeypatch):
    environment.has(**HEALTHY)
    monkeypatch.setattr(compilers, "installed", lambda backend: [compilers.CCompiler("tcc.exe")])
    monkeypatch.setattr(headers, "usable", lambda: ["include"])


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("CalledProcessError: Command '['cc.exe']' returned non-zero exit status 9.", ["triton/runtime/build.py"]),
        ("CalledProcessError: Command '['tcc.exe', 'x.c']' returned non-zero exit status 1.", []),
        ("InductorError: CppCompileError: C++ compile error", ["torch/_inductor/compile_fx.py"]),
        ("UnicodeDecodeError: 'utf-8' codec can't decode byte 0xd3", ["torch/_inductor/cpp_builder.py"]),
    ],
)
def test_a_failed_build_is_known_by_where_it_happened(can_build, log, line, files):
    (message,) = explained(log(line, *files) if files else line).messages
    assert "triton_winfix repairs this" in message


def test_a_compilers_own_message_takes_the_place_of_the_failed_build(can_build, log):
    text = "a.c:5: error: include file 'Python.h' not found\n" + log("CalledProcessError: 1", "triton/runtime/build.py")
    (message,) = explained(text).messages
    assert "has no headers" in message


def test_a_black_picture_is_blamed_on_sageattention_only_where_that_is_in_use(environment):
    warning = "nodes.py:1590: RuntimeWarning: invalid value encountered in cast\n"
    assert "without SageAttention" in explained("Using sage attention\n" + warning).messages[0]
    environment.has(sageattention="2.2.0")
    assert "\nFirst choose sageattn_qk_int8_pv_fp16_cuda" in explained("Using sage attention\n" + warning).messages[0]
    assert explained("Using pytorch attention\n" + warning).messages == []


def cut_at(width):
    return lambda line: "\n".join(line[start : start + width] for start in range(0, len(line), width))


SPOILT = {
    "torch": lambda line: f"[rank0]:W1230 05:56:47.285000 272 torch/_dynamo/convert_frame.py:1125] [0/1] {line}",
    "vLLM": lambda line: f"\x1b[1;36m(EngineCore_DP0 pid=12)\x1b[0;0m ERROR 12-30 10:00:00 [core.py:708] {line}",
    "logging": lambda line: f"2026-12-30 10:00:00,123 - worker.py:88 - {line}",
    **{f"cut at {width}": cut_at(width) for width in (79, 80, 100, 119, 120)},
    **{f"wrapped at {width}": lambda line, width=width: textwrap.fill(line, width) for width in (80, 119)},
    "torch, cut": lambda line: cut_at(120)(f"W1230 05:56:47.285000 272 torch/_dynamo/utils.py:1125] [0/1] {line}"),
}
PADDING = "RuntimeError: " + "While the node worked on its input, " * 2


@pytest.mark.parametrize("how", SPOILT)
@pytest.mark.parametrize(
    ("line", "file"),
    [
        (PADDING + "out of resource: shared memory, Required: 131072, Hardware limit: 65536.", "sageattention/core.py"),
        (PADDING + "ImportError: cannot import name 'AttrsDescriptor' from 'triton.compiler.compiler'", "torch/a.py"),
        ("json.decoder.JSONDecodeError: Expecting value", "triton/runtime/cache.py"),
        (NEW, "torch/_inductor/runtime/hints.py"),
    ],
)
def test_prefixes_and_wrapped_lines_do_not_change_the_explanation(environment, log, how, line, file):
    environment.has(**WRONG_PAIR)
    clean = "got prompt\n" + log(line, "a_package_with_a_long_name/and_a_long_folder/" * 2 + "main.py", file) + "done\n"
    expected = explained(clean).messages
    assert expected
    assert explained("".join(SPOILT[how](each) + "\n" for each in clean.splitlines())).messages == expected


def test_comfyuis_line_above_a_traceback_is_judged_by_that_traceback(environment, log):
    environment.has(**HEALTHY)
    line = "Unsupported CUDA architecture: sm75"
    assert (
        explained(f"!!! Exception during processing !!! {line}\n" + log(f"ValueError: {line}", "other/a.py")).messages
        == []
    )


def test_a_failed_build_gives_way_to_the_compilers_words_far_below_it(environment, log):
    text = log("CppCompileError: C++ compile error", "torch/_inductor/cpp_builder.py")
    (message,) = explained(f"{text}\nOutput:\nfatal error C1083: Cannot open include file: 'omp.h'\n").messages
    assert "developer prompt" in message


@pytest.mark.parametrize(("last", "is_examined"), [("triton/compiler/compiler.py", True), ("app/test_a.py", False)])
@pytest.mark.parametrize(
    "form",
    [
        "{0}/triton/testing.py:9: in do_bench\n    fn()\nE   TypeError: new\n\n"
        "{0}/{1}:3: TypeError\nFAILED a::b - TypeError: new",
        "File {0}/triton/testing.py:9, in do_bench\n---> 9 fn()\n\n{2}\n----> 1 q\n\nTypeError: new",
    ],
    ids=["pytest", "IPython"],
)
def test_the_innermost_frame_is_read_in_other_tools_forms(environment, form, last, is_examined):
    environment.has(**WRONG_PAIR)
    in_ipython = f"File {environment.site}/{last}:3, in f" if is_examined else "Cell In[2], line 1"
    answer = explained(form.format(environment.site, last, in_ipython))
    assert bool(answer.possible) is is_examined
    assert bool(answer.unknown) is not is_examined


def test_a_folder_of_the_users_may_have_tritons_name(environment, log):
    environment.has(**HEALTHY | {"triton": None})
    assert explained(log("ConnectionError: port 8001", "triton/client.py", site="serving")).messages == []


def test_each_of_several_pasted_last_lines_counts(environment):
    environment.has(**HEALTHY | {"triton": None})
    assert causes(explained(f"{NO_TRITON}\n\nAnd before that:\nImportError: foo").certain) == "Triton is not installed."
