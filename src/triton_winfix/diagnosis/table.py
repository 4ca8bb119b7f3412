"""Lists the known errors, each under its id. To add one, add a row here and a case to tests/diagnosis/test_table.py.

A line of a log gets the answer of the first row that has one. docs/troubleshooting.md holds the same rows.
"""

from __future__ import annotations

from dataclasses import replace

from .error import ATTENTION, INDUCTOR
from .row import ANY, Row, Weight

SUGGESTS, SELECTS = Weight.SUGGESTS, Weight.SELECTS

_TRITON_BUILD = ("triton/runtime/build.py", "triton/common/build.py", "triton/windows_utils.py")
_TRITON_CACHE = ("triton/runtime/", "triton/compiler/compiler.py", "triton/backends/")
_WHOLE_TRITON = ("packages.triton", "packages.user-site")

_NEW_CACHE = "Set TRITON_CACHE_DIR to a new folder."
_SAGE_BY_SETUP = "Run `triton-winfix setup --sage`, or do without it."

NOTICES = {
    "notice": Row(
        (
            "A matching Triton is not available",
            "Error caught was: No module named",
            "unavailable_reason*No module named",
        ),
        "A package notes that it goes on without Triton.",
        "Nothing is needed.",
        within={"No module named 'triton'": ("xformers/__init__.py",)},
        is_harmless=True,
    ),
}

INSTALLS = {
    "triton-missing": Row(
        ("No module named 'triton'",),
        "Triton is not installed in the Python that runs the program.",
        "Run `triton-winfix setup`, or install the triton-windows that fits your torch.",
        checks=_WHOLE_TRITON,
        is_often_caught=True,
    ),
    "no-working-triton": Row(
        ("Cannot find a working triton installation",),
        "torch.compile finds no Triton that it can use.",
        "Run `triton-winfix setup`, or install the triton-windows that fits your torch.",
        checks=(*_WHOLE_TRITON, "packages.pair", "files.triton"),
    ),
    "triton-shadowed": Row(
        (
            "'triton' is not a package",
            "module 'triton' has no attribute",
            "module 'triton' from '*' has no attribute",
            "cannot import name '*' from 'triton' (",
            "cannot import name '*' from partially initialized module 'triton'",
            "No module named 'triton.*'",
        ),
        "A file called triton.py, or a folder that was left behind, is imported in the place of Triton.",
        "Rename the file, or install Triton.",
        checks=("packages.triton", "files.triton"),
        weight=SUGGESTS,
    ),
    "missing-name": Row(
        ("cannot import name 'triton_key'", "cannot import name 'AttrsDescriptor'"),
        "torch and Triton do not pair: each torch is made for one Triton.",
        "Run `triton-winfix setup`, or install the triton-windows that fits your torch.",
        checks=("packages.triton", "packages.pair"),
        explained_by="import-errors",
        weight=SUGGESTS,
        within=dict.fromkeys(
            ("cannot import name '*' from 'triton.*'", "module 'triton.*' has no attribute"), ("torch/",)
        ),
    ),
    "foreign-backend": Row(
        (
            "cannot import name '*' from 'triton._C.libtriton'",
            "No module named 'triton.backends.*'",
            "No such file or directory: '*compiler.py'",
            "2 active drivers",
        ),
        "Two Tritons are installed over each other, or one has left a folder in triton/backends.",
        "Run `triton-winfix doctor --fix`, which moves aside what is in the way.",
        raised_in=("triton/",),
        checks=("packages.triton", "packages.litter"),
        weight=SUGGESTS,
    ),
    "other-name": Row(
        (
            "No package metadata was found for triton",
            "The 'triton' distribution was not found",
            "No matching distribution found for triton",
        ),
        "On Windows, Triton's distribution is named triton-windows.",
        "Run `triton-winfix setup --alias`, after which both names are found.",
        checks=("packages.name", "packages.triton"),
    ),
    "dependency": Row(
        ("No module named '*'", "cannot import name '*' from '*'"),
        "A package that Triton or torch needs is missing or of another version, or one of their own files is missing.",
        "Install what is missing.",
        raised_in=("triton/", "torch/"),
        checks=("files.torch-strays", "packages.dependency"),
        weight=SELECTS,
    ),
    "pkgutil": Row(
        ("module 'pkgutil' has no attribute 'ImpImporter'",),
        "Triton 3.2 and older import setuptools, and this setuptools is too old for Python 3.12.",
        "Upgrade setuptools.",
        raised_in=("triton/", "torch/"),
        checks=("packages.setuptools",),
    ),
    "triton-ops": Row(
        ("No module named 'triton.ops'",),
        "The code of {caller} imports triton.ops, which Triton 3.2 and later do not have.",
        "Upgrade that package. Most often it is bitsandbytes.",
        checks=("packages.triton", "packages.bitsandbytes"),
    ),
    "source-change": Row(
        ("Cannot set attribute 'src' directly",),
        "The code of {caller} changes a kernel's source in a way that Triton 3.3 and later refuse.",
        "Update that package. Most often it is xformers, whose release must go with your torch.",
        checks=("packages.old-xformers",),
    ),
    "ptxas-start": Row(
        ("ptxas*exit status 3221225794", "`ptxas` failed with error code 3221225794"),
        "Windows could not start ptxas (0xC0000142): a DLL of it failed to initialise.",
        "Restart the PC, and close other programs. If that does not help, reinstall Triton.",
        checks=("files.triton",),
    ),
    "ptxas-damaged": Row(
        ("Cannot find ptxas", "No ptxas works", "`ptxas` failed with error code"),
        "A file of Triton's is damaged, or an antivirus has removed it.",
        "Reinstall the same version of Triton.",
        checks=("files.triton",),
        weight=SUGGESTS,
    ),
    "new-toolkit": Row(
        ("Triton only support CUDA 10.0 or higher",),
        "This Triton is too old for the ptxas of your CUDA toolkit.",
        "Unset TRITON_PTXAS_PATH, and install the newest triton-windows that fits your torch.",
        checks=("toolchain.toolkit",),
    ),
    "duplicate-kernel": Row(
        ("duplicate template name", "duplicate extern kernel"),
        "A file is left over from another torch, or an earlier import of torch's inductor failed halfway.",
        "Run `triton-winfix doctor --fix`, which moves such a file aside. Otherwise fix the first error.",
        raised_in=("torch/_inductor/",),
        is_distinctive=True,
        checks=("files.torch-strays",),
        explained_by="import-errors",
    ),
}

LIBRARIES = {
    "refused": Row(
        ("DLL load failed while importing *:", "DLL load failed with error code * while"),
        "Windows refuses a file, because of Smart App Control, a policy, an antivirus, too little memory, "
        "OneDrive, the drive or a long path.",
        "`triton-winfix explain` says which, and gives the fix.",
        checks=("dll.refused",),
        weight=SELECTS,
        within={"[WinError *]": ("triton/", "torch/", *ATTENTION)},
    ),
    "libtriton": Row(
        ("DLL load failed while importing libtriton", "DLL load failed with error code * while importing libtriton"),
        "A DLL that Triton needs does not load. Most often it is an old msvcp140.dll beside python.exe.",
        "Install the Visual C++ runtime, 14.42 or later. `triton-winfix doctor --fix` then moves the old file aside.",
        checks=("dll.triton", "files.triton"),
        weight=SUGGESTS,
        explained_by="import-errors",
    ),
    "torch-dll": Row(
        ('Error loading "*"', "DLL load failed while importing _C:"),
        "A DLL of torch's is missing or damaged, needs a newer runtime, or lacks the execute right.",
        "`triton-winfix doctor` names the file, and gives the command for it.",
        raised_in=("torch/__init__.py", "torch/lib/"),
        checks=("dll.torch", "files.torch"),
        weight=SUGGESTS,
        explained_by="import-errors",
    ),
    "extension": Row(
        (
            "DLL load failed while importing *:",
            "Could not find module '*.pyd'",
            "Could not load this library: *.pyd",
        ),
        "The extension of a package such as SageAttention or flash-attn is built for another torch or another CUDA.",
        "Keep torch, and install the package's wheel for your torch and its CUDA.",
        checks=("extensions",),
        weight=SELECTS,
        explained_by="import-errors",
    ),
    "attention-extension": Row(
        ("DLL load failed while importing",),
        "An attention package cannot load its extension. Most often that is built for another torch or another CUDA.",
        "Keep torch, and install the package's wheel for your torch and its CUDA.",
        checks=("packages.torch",),
        weight=SUGGESTS,
        raised_in=ATTENTION,
        explained_by="import-errors",
    ),
    "extension-warning": Row(
        (
            "xFormers can't load C++/CUDA extensions",
            "xFormers wasn't buil* with CUDA support",
            "operator torchvision::nms does not exist",
        ),
        "xformers or torchvision is built for another torch or another CUDA.",
        "Keep torch, and install the release that goes with it.",
        checks=("packages.torch", "extensions"),
    ),
}

GPUS = {
    "no-cuda": Row(
        ("Torch not compiled with CUDA enabled",),
        "The program asks for an NVIDIA GPU, and this build of torch has no CUDA.",
        "If you have such a GPU, install torch's CUDA build.",
        checks=("packages.torch", "gpu.absent"),
    ),
    "no-driver": Row(
        ("0 active drivers", "Unsloth: No NVIDIA GPU found", "Unsloth cannot find any torch accelerator"),
        "torch sees no GPU: it is a CPU-only build, or the driver is missing or too old.",
        "Install torch's CUDA build, or the driver.",
        checks=("gpu.absent", "packages.torch", "gpu.driver"),
        frozen_fix="Install the newest driver for your GPU. If that does not help, tell the makers of the program.",
    ),
    "no-kernel-image": Row(
        (
            "CUDA error: no kernel image is available",
            "[CUDA]: no kernel image is available",
            "is not compatible with the current PyTorch installation",
        ),
        "This build of torch, or of an extension, has no code for your GPU.",
        "Install a build for your GPU. A GPU of the RTX 50 series needs CUDA 12.8 or later.",
        checks=("gpu.architectures", "gpu.extension"),
    ),
    "failed-pass": Row(
        (
            "PassManager::run failed",
            "LLVM ERROR: Cannot select",
            "is not a recognized processor for this target",
            "too old to be supported by the triton GPU compiler",
        ),
        "This Triton, or SageAttention, does not serve your GPU.",
        "An RTX 20 or GTX 16 GPU needs Triton 3.2, with which a torch after 2.6 may lose torch.compile. "
        "An RTX 50 GPU needs 3.3 or later. No Triton serves a GTX 10 GPU. "
        "A V100 has no int8 tensor cores: run without SageAttention.",
        checks=("gpu.attention", "gpu.capability"),
        weight=SUGGESTS,
    ),
    "xformers-hopper": Row(
        ("xformers/third_party/flash-attention/hopper*): invalid argument",),
        "xformers' kernel for Hopper GPUs, such as the H100, has failed. It is wrongly chosen on RTX 50 GPUs too.",
        "Choose another attention. In ComfyUI, start with --disable-xformers.",
    ),
    "float8-e4m3": Row(
        ("type fp8e4nv not supported in this architecture", "fp8e4nv data type is not supported on CUDA arch"),
        "The kernel uses float8 e4m3, which GPUs before sm_89 do not have.",
        "Upgrade triton-windows within its minor version, or use float8 e5m2 or float16.",
        checks=("packages.float8",),
    ),
    "missing-feature": Row(
        ("Feature '*' requires .target sm_* or higher",),
        "The kernel uses something that your GPU lacks, most often bfloat16.",
        "Use float16 or float32.",
        raised_in=("triton/", "torch/"),
        is_distinctive=True,
    ),
    "old-ptxas": Row(
        ("is not defined for option 'gpu-name'", "Unsupported .version", "does not support .target"),
        "The ptxas is too old for the GPU or for Triton.",
        "Upgrade Triton and torch together. With triton_winfix on, TRITON_PTXAS_PATH can name a newer ptxas instead.",
        raised_in=("triton/", "torch/"),
        is_distinctive=True,
    ),
}

GPUS = {id: replace(row, maker="cuda") for id, row in GPUS.items()}

OTHER_MAKERS = {
    "amd-architecture": Row(
        ("[HIP]: * no kernel image is available",),
        "The kernel was compiled for another AMD GPU. Most often TRITON_OVERRIDE_ARCH names the wrong one.",
        "Set TRITON_OVERRIDE_ARCH to your GPU's own name, such as gfx1201, or remove it. A launcher may set it.",
        maker="amd",
    ),
    "amd-pipeline": Row(
        ("PassManager::run failed",),
        "On AMD, Triton 3.5 and 3.6 cannot compile SageAttention's kernel.",
        "Install Triton 3.7 with its torch, give num_stages the value 2 in that kernel, or run without SageAttention.",
        checks=("sageattention.amd",),
        weight=SUGGESTS,
        maker="amd",
        beside=("sageattention", "sage attention"),
    ),
    "amd-runtime": Row(
        ("cannot be accessed from Triton (cpu tensor?)",),
        "Triton 3.5 and 3.6 load a second HIP runtime, amdhip64, which takes every tensor of torch's for a CPU tensor.",
        "Install Triton 3.7 with its torch, or let TRITON_LIBHIP_PATH name the amdhip64 DLL that torch uses.",
        weight=SUGGESTS,
        maker="amd",
        repaired_by="hip-runtime",
    ),
    "intel-device": Row(
        ("Torch not compiled with CUDA enabled",),
        "The program asks for an NVIDIA GPU, and this torch is the build for Intel's.",
        "Keep torch, and choose the device xpu in the program, if it can use that.",
        maker="xpu",
    ),
    "intel-tools": Row(
        ("sycl headers not found", "Failed to find C compiler", "Failed to find C++ compiler"),
        "Intel's Triton needs MSVC, oneAPI and the Level Zero SDK.",
        "Run the doctor with --backend xpu, which names what is missing.",
        within={ANY: _TRITON_BUILD},
        maker="xpu",
    ),
}

SAGE = {
    "sage-missing": Row(
        (
            "No module named 'sageattention'",
            "the `sageattention` package must be installed",
            "No package metadata was found for sageattention",
        ),
        "SageAttention is not installed in this Python.",
        _SAGE_BY_SETUP,
        checks=("absent.sageattention",),
        is_often_caught=True,
    ),
    "other-wheel-missing": Row(
        tuple(f"No module named '{each}'" for each in ("flash_attn", "nunchaku", "spas_sage_attn", "sageattn3")),
        "flash-attn, Nunchaku, SpargeAttn or SageAttention 3 is not installed. Our setup does not install these.",
        "Get a wheel for your Python, your torch and its CUDA from its maker. PyPI's `nunchaku` is not Nunchaku.",
        checks=("absent.other",),
        is_often_caught=True,
    ),
    "nunchaku-namesake": Row(
        ("cannot import name '*' from 'nunchaku'", "No module named 'nunchaku.*'"),
        "The installed `nunchaku` is PyPI's, which is an unrelated project.",
        "Get a wheel of the real Nunchaku for your Python and your torch from its maker.",
        checks=("nunchaku.namesake",),
        weight=SUGGESTS,
    ),
    "sage-version": Row(
        (
            "cannot import name 'sageattn_qk_*' from 'sageattention'",
            "No module named 'sageattention.*'",
            "cannot import name '_*' from 'sageattention'",
            "cannot import name '*' from 'sageattention.core'",
            "module 'sageattention' has no attribute 'sageattn_qk_*'",
        ),
        "The program needs SageAttention 2, and PyPI has only version 1.",
        _SAGE_BY_SETUP,
        checks=("sageattention.version",),
        weight=SUGGESTS,
        is_often_caught=True,
        explained_by="import-errors",
    ),
    "sage-not-on-pypi": Row(
        ("No matching distribution found for sageattention*=2", "no version of sageattention==2"),
        "SageAttention 2 is not on PyPI, which has only version 1.",
        _SAGE_BY_SETUP,
        checks=("sageattention.wheel",),
    ),
    "sage-wheel": Row(
        (
            "sageattention-*.whl is not a supported wheel",
            "incompatible with the current platform: *sageattention-*.whl",
        ),
        "That wheel of SageAttention is for another Python or system.",
        _SAGE_BY_SETUP,
        checks=("sageattention.wheel",),
    ),
    "sage-kernel": Row(
        ("SM* kernel is not available",),
        "SageAttention's extension does not load, most often because it is for another torch.",
        _SAGE_BY_SETUP,
        checks=("sageattention.kernel",),
    ),
    "sage-architecture": Row(
        ("Unsupported CUDA architecture: sm*",),
        "This SageAttention has no kernel for your GPU.",
        "Run without SageAttention. From RTX 20 on, a newer wheel may have one.",
        raised_in=("sageattention/",),
        is_distinctive=True,
        checks=("sageattention.architecture",),
    ),
    "sage-cpu": Row(
        ("Input tensors must be on cuda", "sage attention: list indices * not NoneType"),
        "SageAttention was given tensors on the CPU.",
        "Run that model on the GPU, or without SageAttention.",
        raised_in=("sageattention/",),
        is_distinctive=True,
        within={"list indices must be integers or slices, not NoneType": ("sageattention/",)},
    ),
    "sage-shape": Row(
        ("headdim should be in [", "must be in dtype of torch.float16", "Unsupported head_dim:", "support head_dim ["),
        "SageAttention does not take this model's head size or dtype.",
        "Run it without SageAttention. For a dtype, float16 helps too.",
        raised_in=("sageattention/",),
        is_distinctive=True,
    ),
}

PROGRAMS = {
    "cpu-tensor": Row(
        ("cannot be accessed from Triton (cpu tensor?)",),
        "A kernel was given a tensor that is not on the GPU. Most often it was off-loaded to main memory.",
        "Keep that model on the GPU. In ComfyUI, start with --gpu-only. In your own code, call .cuda().",
        frozen_fix="Turn off-loading off if the program lets you, or else tell its makers.",
    ),
    "shared-memory": Row(
        ("out of resource: shared memory, Required:",),
        "A kernel of {caller} needs more shared memory than your GPU has. Freeing video memory does not help.",
        "Update {caller}, choose float16 or smaller blocks in it, or run without it. In your own kernel, also "
        "try a smaller num_stages.",
        frozen_fix="Choose float16 or a smaller block size if the program lets you, or else tell its makers.",
    ),
    "cuda-graphs": Row(
        ("cudaMallocAsync does not yet support checkPoolLiveAllocations",),
        "This mode of torch.compile uses CUDA graphs, which do not work with the allocator cudaMallocAsync.",
        "Choose the mode default or max-autotune-no-cudagraphs. Or in ComfyUI, start with --disable-cuda-malloc.",
    ),
    "nan": Row(
        ("invalid value encountered in cast",),
        "Some values are NaN, which makes a picture black. Most likely they have overflowed in SageAttention.",
        "With version 2, choose KJNodes' mode sageattn_qk_int8_pv_fp16_cuda. Or else run without SageAttention.",
        checks=("sageattention.mode",),
        weight=SUGGESTS,
        beside=(
            "Using sage attention",
            "attention to use sageattn",
            "attention_mode: sageattn",
            "attention mode: sage",
        ),
    ),
    "illegal-access": Row(
        ("error: an illegal memory access", "Triton Error * an illegal memory access"),
        "A kernel went out of bounds. The GPU reports that late, so the kernel in the traceback may be innocent.",
        "Run the program under the bounds checker, which names the line.",
        checks=("program",),
        explained_by="illegal-access",
    ),
    "llvm-abort": Row(
        ("Exception Code: 0x80000003 *libtriton.pyd",),
        "The maintainer of triton-windows says that an earlier CUDA error is the likely cause, not Triton.",
        "Run with CUDA_LAUNCH_BLOCKING=1 to find that error. With SageAttention, try another mode or none.",
        weight=SUGGESTS,
    ),
    "float8-arithmetic": Row(
        ("unexpected type fp8* and", "'llvm.f*' op operand * but got 'i8'"),
        "A kernel does arithmetic on float8 numbers, which Triton cannot do.",
        "Use float16 weights, or another release of the kernel's package.",
    ),
    "no-source": Row(
        ("@jit functions should be defined in a Python file",),
        "Triton compiles a kernel from its source text, and that of {caller} is not there.",
        "Ship the .py file of the kernel's module. A .pyc file is not enough.",
        frozen_fix="The makers of the program must ship the .py file of the kernel's module, not only the .pyc.",
        within={"OSError: could not get source code": ("triton/",)},
    ),
}

REPAIRED = {
    "bad-cc": Row(
        ("[WinError 5]", "[WinError 2]", "[WinError 193]"),
        "CC is a folder, has quotes or flags, or names a compiler that is gone. Administrator rights do not help.",
        "Unset CC.",
        raised_in=_TRITON_BUILD,
        repaired_by="compiler",
        checks=("repair.compiler",),
    ),
    "no-tools": Row(
        ("Failed to find C compiler", "Failed to find CUDA."),
        "Triton does not find its own tools, as after an install with --user or --target.",
        "Install Triton without those options.",
        repaired_by="compiler",
        checks=("repair.compiler",),
    ),
    "vc-variables": Row(
        ("unsupported operand type(s) for /",),
        "VCINSTALLDIR is set, and VCToolsVersion is not.",
        "Unset VCINSTALLDIR.",
        raised_in=_TRITON_BUILD,
        repaired_by="compiler",
        checks=("repair.compiler",),
    ),
    "no-headers": Row(
        ("include file 'Python.h' not found", "Failed to find Python libs"),
        "This Python has no headers, as an embedded one does not.",
        "Give this Python the `include` and `libs` folders of a full install of the same version.",
        repaired_by="compiler",
        checks=("repair.compiler",),
    ),
    "other-headers": Row(
        ("PY_SSIZE_T_CLEAN macro must be defined",),
        "The small C module that Triton builds for itself was built from the headers of another Python.",
        f"Replace this Python's `include` and `libs` folders with those of its own version. {_NEW_CACHE}",
        raised_in=("triton/", "torch/_inductor/"),
        repaired_by="compiler",
        checks=("repair.compiler",),
    ),
    "helper-dll": Row(
        ("DLL load failed while importing cuda_utils", "DLL load failed while importing __triton_launcher"),
        "Triton's cached C module is damaged or is another Python's, or the graphics driver is missing.",
        f"Install the driver if it is missing. {_NEW_CACHE}",
        repaired_by="helpers",
        checks=("repair.driver",),
    ),
    "damaged-entry": Row(
        ("JSONDecodeError", "device kernel image is invalid", "'list' object has no attribute 'get'"),
        "An entry of the cache is damaged.",
        _NEW_CACHE,
        raised_in=_TRITON_CACHE,
        repaired_by="cache-files",
        checks=("repair.driver",),
    ),
    "damaged-inductor-entry": Row(
        ("JSONDecodeError", "device kernel image is invalid", "'list' object has no attribute 'get'"),
        "A file of torch.compile's cache is damaged.",
        "Set TORCHINDUCTOR_CACHE_DIR to a new folder.",
        raised_in=("torch/_inductor/remote_cache.py", "torch/_inductor/runtime/"),
        repaired_by="inductor-files",
        checks=("repair.driver",),
    ),
    "held-file": Row(
        ("[WinError 32]", "[WinError 5]", "[Errno 13]"),
        "An antivirus or another process holds a file of the cache.",
        "Exclude the cache from the antivirus.",
        raised_in=("triton/runtime/cache.py", "triton/compiler/compiler.py", "triton/backends/nvidia/compiler.py"),
        repaired_by="cache-files",
    ),
    "long-path": Row(
        ("[Errno 2]", "[WinError 206]"),
        "The path of a file in the cache passes 260 characters, or the file has been removed.",
        "Set TRITON_CACHE_DIR to a short path.",
        raised_in=("triton/runtime/cache.py",),
        repaired_by="cache-files",
    ),
    "cache-path": Row(
        ("UnicodeDecodeError", "[WinError 123]"),
        "The cache's path is not ASCII, or has quotes.",
        "Set TRITON_CACHE_DIR to a path with only English letters, and without quotes.",
        raised_in=("triton/knobs.py", "triton/runtime/cache.py"),
        repaired_by="folder-settings",
    ),
    "cache-unwritable": Row(
        ("[Errno 28]", "[WinError 112]", "[WinError 183]", "[WinError 3]"),
        "The cache cannot be written.",
        "Free some space, or set TRITON_CACHE_DIR to a folder that you can write to.",
        raised_in=("triton/runtime/cache.py",),
        repaired_by="cache-root",
        checks=("repair.space",),
    ),
    "inductor-replace": Row(
        ("[WinError 183]",),
        "torch before 2.6 cannot replace a file in its cache.",
        "Upgrade Triton and torch together.",
        raised_in=("torch/_inductor/codecache.py",),
        repaired_by="inductor-files",
    ),
    "static-launcher": Row(
        ("Python int too large to convert to C long",),
        "torch's static launcher overflows on Windows.",
        "Set TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER to 0.",
        raised_in=("torch/_inductor/runtime/",),
        repaired_by="inductor-launcher",
    ),
    "developer-prompt": Row(
        ("Cannot open include file: 'omp.h'",),
        "torch.compile runs MSVC without the settings of a developer prompt.",
        "Start the program from Visual Studio's x64 Native Tools Command Prompt.",
        raised_in=("torch/_inductor/", "torch/_dynamo/"),
        is_distinctive=True,
        repaired_by="inductor-msvc",
        checks=("repair.msvc",),
    ),
    "no-cxx": Row(
        ("Compiler: * is not found", "No working C++ compiler found"),
        "torch.compile finds no C++ compiler. A few uses, such as AOTInductor, cannot do without one.",
        "Install Microsoft's Build Tools with C++, and start the program from their x64 Native Tools Command Prompt.",
        repaired_by="inductor-no-cxx",
        checks=("repair.no-cxx",),
    ),
    "compile-workers": Row(
        ("pass_fds not supported on Windows",),
        "TORCHINDUCTOR_COMPILE_THREADS is over 1, and torch's worker processes do not start on Windows.",
        "Unset TORCHINDUCTOR_COMPILE_THREADS.",
        raised_in=("torch/",),
        is_distinctive=True,
        repaired_by="inductor-workers",
    ),
    "templates": Row(
        ("UnicodeDecodeError",),
        "torch reads its own UTF-8 templates in your system's code page.",
        "Set PYTHONUTF8 to 1.",
        raised_in=("torch/_inductor/utils.py",),
        repaired_by="inductor-templates",
    ),
    "ptxas-target": Row(
        ("does not support target 'sm_*'",),
        "The ptxas that Triton chose is too old for the GPU.",
        "Unset TRITON_PTXAS_PATH, or upgrade Triton and torch together.",
        repaired_by="ptxas",
        checks=("repair.ptxas",),
    ),
}

FAILED_BUILDS = {
    "helper-build": Row(
        ("tcc.exe*non-zero exit", "cuda_utils.c*non-zero exit", "hip_utils.c*non-zero exit", "__triton_launcher.c"),
        "Triton could not build its small C module. Most often Python's headers are missing, or the compiler is old.",
        "Give this Python the `include` and `libs` folders of a full install of the same version, and unset CC.",
        checks=("repair.compiler",),
        repaired_by="compiler",
        within={ANY: _TRITON_BUILD},
    ),
    "cxx-build": Row(
        ("CppCompileError",),
        "torch.compile could not use its C++ compiler. Most often MSVC runs without the settings of a developer "
        "prompt, or speaks another language than English.",
        "Start the program from Visual Studio's x64 Native Tools Command Prompt, with the Windows SDK and Visual "
        "Studio's English language pack installed.",
        checks=("repair.no-cxx",),
        repaired_by="inductor-no-cxx",
        within={ANY: ("torch/_inductor/cpp_builder.py", "torch/_inductor/cpu_vec_isa.py")},
    ),
}

ROWS = {**NOTICES, **INSTALLS, **LIBRARIES, **GPUS, **OTHER_MAKERS, **SAGE, **PROGRAMS, **REPAIRED, **FAILED_BUILDS}


# For an error of ours that no row knows: by the place where it was raised, the checks whose problems may be its cause.
_OF_THE_GPU = ("packages.torch", "gpu.driver", "gpu.architectures", "gpu.types")
_OF_TRITON = (*_WHOLE_TRITON, "gpu.capability", *_OF_THE_GPU)
SUSPECTS = {
    "triton/language/": (*_OF_TRITON, "files.triton"),
    INDUCTOR: ("packages.pair", "files.torch-strays", *_OF_TRITON),
    "triton/": ("packages.pair", *_OF_TRITON, "packages.litter", "files.triton"),
    "sageattention/": ("packages.sageattention", "extensions", "gpu.attention", *_OF_TRITON),
    "flash_attn/": ("packages.flash_attn", "extensions", "gpu.attention", *_OF_THE_GPU),
    "xformers/": ("packages.xformers", "extensions", *_OF_THE_GPU),
}
