"""The node, loaded as ComfyUI loads it, and the launcher that it writes."""

import importlib
import logging
import shutil
import traceback
from functools import partial

import pytest

from lab import node
from lab.programs import source
from triton_winfix.diagnosis import explaining
from triton_winfix.hosts import comfyui, double_click

SCRIPT = node.SOURCE / "prestartup_script.py"


def load_as_comfyui(script):
    import logging
    import runpy

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    runpy.run_path(script)


def test_it_logs_one_line_and_follows_a_known_error_with_its_fix(machine):
    def program():
        import logging
        import traceback

        import rig

        rig.launch()
        x = rig.Tensor(on_the_gpu=False)
        for action in (lambda: 1 / 0, lambda: rig.add[(1,)](x, x, x, 8, 256)):
            try:
                action()
            except Exception as error:
                logging.error(f"!!! Exception during processing !!! {error}")
                logging.error(traceback.format_exc())
        line = "Error running sage attention: Cannot set attribute 'src' directly, using pytorch attention instead."
        logging.warning("Could not load sageattention: No module named 'sageattention'")
        for _ in range(3):
            logging.error(line)

    nothing_heavy = "assert 'torch' not in sys.modules\nassert 'triton' not in sys.modules"
    run = machine.shim(program, prelude=source(partial(load_as_comfyui, SCRIPT), nothing_heavy)).launched()
    on, (off_loaded, ops) = run.stderr.splitlines()[0], run.warnings
    assert on == "triton-winfix is on. Ready: Triton."
    assert run.states["cache-files"] == "applied"
    assert "changes a kernel's source" in ops
    assert run.stderr.rindex("(cpu tensor?)") < run.stderr.index(off_loaded) < run.stderr.index("--gpu-only")


def test_without_us_or_without_triton_it_names_the_file_to_double_click(machine):
    for missing in ("triton_winfix", "triton"):
        prelude = source(f"sys.modules[{missing!r}] = None", partial(load_as_comfyui, SCRIPT))
        (line,) = machine.shim("", prelude=prelude).ok().stderr.splitlines()
        assert "not installed" in line
        assert line.endswith(f"double-click {node.SOURCE / 'install-triton.bat'}")


class Wrapped(RuntimeError):
    def __str__(self):
        return f"It failed: {self.args[0]}"


@pytest.fixture
def dialog(environment, caplog):
    """Fails a prompt as ComfyUI's execution.py does, and returns the text that the browser gets."""

    def fail(error):
        try:
            raise error
        except Exception as ex:
            logging.error(f"!!! Exception during processing !!! {ex}")
            logging.error(traceback.format_exc())
            return f"{ex}\n"

    environment.has("2.8.0+cu128", "3.4.0", gpu=89)
    logging.getLogger().addHandler(adviser := comfyui.Adviser("Double-click it."))
    yield fail
    logging.getLogger().removeHandler(adviser)


@pytest.mark.parametrize(
    "kind",
    [
        ModuleNotFoundError,
        AttributeError,
        Wrapped,
        partial(OSError, 2),
        partial(UnicodeDecodeError, "ascii", b"a", 0, 1),
    ],
)
def test_the_dialog_has_the_fix_and_that_is_the_double_click(dialog, caplog, kind):
    shown = dialog(kind("No module named 'triton'"))
    assert shown.endswith("No module named 'triton'\n\ntriton_winfix: Triton is not installed.\nDouble-click it.\n")
    assert "triton_winfix: Triton is not installed.\nDouble-click it." in caplog.messages


def test_a_files_name_is_not_joined_to_the_fix(dialog):
    assert dialog(OSError(2, "No module named 'triton'", "a.txt")).endswith("Double-click it.\nThe file: 'a.txt'\n")


def test_a_newer_triton_that_setup_would_keep_gets_the_command(dialog, environment):
    environment.has(triton="3.3.0")
    assert "Double-click it." in dialog(RuntimeError("Triton Error [CUDA]: something new"))
    shutil.rmtree(next(environment.site.glob("triton_windows-*")))
    environment.has(triton="3.4.0")
    shutil.rmtree(next(environment.site.glob("torch-*")))
    environment.has("2.7.1+cu128", "3.3.1")
    assert "pip install" in dialog(RuntimeError("Triton Error [CUDA]: something new"))


def test_a_command_line_that_a_patch_has_given_becomes_the_double_click(dialog):
    error = explaining.with_findings(ImportError("No module named 'triton'"))
    assert "pip install" in str(error)
    assert dialog(error) == "No module named 'triton'\n\ntriton_winfix: Triton is not installed.\nDouble-click it.\n"


def test_what_the_double_click_cannot_fix_keeps_its_own_fix_and_another_error_stays(dialog):
    assert "--gpu-only" in dialog(ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)"))
    assert dialog(ValueError("cannot connect to triton")) == "cannot connect to triton\n"


@pytest.fixture
def how_to_start(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(tmp_path / "python_embeded"))
    return importlib.reload(double_click).how_to_start


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (rb"python ComfyUI\main.py --fast %*", rb"python ComfyUI\main.py --use-sage-attention --fast %*"),
        (b'python "%BASE%Main.py" ^\r\n --fast', b'python "%BASE%Main.py" --use-sage-attention ^\r\n --fast'),
        (b"rem \xbb\xe6\npython main.py --use-flash-attention", b"rem \xbb\xe6\npython main.py --use-sage-attention"),
        (b"set A=--use-quad-cross-attention\npython main.py", b"set A=\npython main.py --use-sage-attention"),
        (b"if exist main.py cls\npython main.py", b"if exist main.py cls\npython main.py --use-sage-attention"),
        (b"python main.py --use-sage-attention", b"python main.py --use-sage-attention"),
    ],
)
def test_the_second_launcher_is_the_users_own_with_the_flag(how_to_start, tmp_path, first, second):
    (own := tmp_path / "run_nvidia_gpu.bat").write_bytes(first)
    path = tmp_path / "run_nvidia_gpu_sageattention.bat"
    assert str(path) in how_to_start()
    assert path.read_bytes() == second
    assert own.read_bytes() == first
    path.write_bytes(b"edited")
    how_to_start()
    assert path.read_bytes() == b"edited"


def test_without_a_launcher_that_starts_comfyui_it_names_the_flag(how_to_start, tmp_path):
    assert "--use-sage-attention" in how_to_start()
    (tmp_path / "run_nvidia_gpu.bat").write_text("call another.bat")
    assert "--use-sage-attention" in how_to_start()
    assert len(list(tmp_path.glob("*.bat"))) == 1
