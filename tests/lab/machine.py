"""A user's machine in a temporary folder: its own cache, temp and private folders, and programs to run on it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from . import stacks
from .programs import source

LAB = Path(__file__).parent
CANNOT_START = "in _execute_child"  # in the traceback of a program that does not start, whatever the system calls that
_NOT_INHERITED = ("TRITON", "_TRITON", "TORCHINDUCTOR", "CUDA_", "VCINSTALLDIR", "VCTOOLS", "WINDOWSSDK", "PYTEST")


def tinycc():
    return Path(PathFinder.find_spec("triton").origin).parent / "runtime/tcc/tcc.exe"


def compile_c(text, output, *options):
    """Build a program, or with "-shared" a library, from the C source `text`."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(text)
        compiler = [tinycc()] if stacks.WINDOWS else ["gcc", "-fPIC"]
        done = subprocess.run([*compiler, "main.c", "-o", output.name, *options], cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        shutil.copy(Path(folder, output.name), output)
    return output


def build_stand_in(folder):
    name, options = ("nvcuda.dll", []) if stacks.WINDOWS else ("libcuda.so.1", ["-Wl,-soname,libcuda.so.1"])
    library = compile_c((LAB / "stand_in.c").read_text(), folder / name, "-shared", *options)
    if not stacks.WINDOWS:
        shutil.copy(library, folder / "libcuda.so")
    return library


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    def __post_init__(self):
        tallies = [json.loads(line[6:]) for line in self.stdout.splitlines() if line.startswith("TALLY ")]
        self.tally = tallies[-1] if tallies else {}
        self.printed = [line for line in self.stdout.splitlines() if not line.startswith("TALLY ")]
        self.warnings = [line for line in self.stderr.splitlines() if line.startswith("triton_winfix:")]

    def __getattr__(self, name):
        if name in self.tally:
            return self.tally[name]
        raise AttributeError(f"the program left no tally of {name}:\n{self.stdout}\n{self.stderr}")

    def ok(self):
        assert self.code == 0, "\n".join((f"exit status {self.code}", *self.printed, self.stderr))
        assert "Exception in thread" not in self.stderr, self.stderr
        return self

    def launched(self):
        assert self.ok().launches > 0
        return self

    def fix(self, after=""):
        """The first lines after the text `after` that were printed to be pasted into Command Prompt."""
        text = self.stdout + self.stderr
        block = re.search(
            r"^( *)Run(?: in Command Prompt)?:\n((?:\1 +\S.*\n)+)", text[text.index(after) :], re.MULTILINE
        )
        assert block, self.stdout + self.stderr
        return [line.strip() for line in block[2].splitlines()]

    def failed(self, *texts):
        """With one of these texts on standard error."""
        assert self.code != 0, f"it was meant to fail\n{self.stdout}\n{self.stderr}"
        assert any(text in self.stderr for text in texts), self.stderr
        return self


class Machine:
    def __init__(self, folder, driver, python=sys.executable):
        self.folder, self.python = folder, [str(python)]
        self.cache, self.temp, self.local, self.scripts = (folder / name for name in ("cache", "temp", "local", "work"))
        self.memos = self.local / "triton_winfix" / "memos"
        self.temp.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.upper().startswith(_NOT_INHERITED)}
        self.env.update(
            TRITON_CACHE_DIR=self.cache,
            RIG_DRIVER=driver,
            PYTHONIOENCODING="utf-8",
            PIP_COMPILE="0",  # of torch's thousands of modules, a test imports few
            CC=None,
            CXX=None,
            APPDATA=folder / "roaming",
            **dict.fromkeys(("TEMP", "TMP", "TMPDIR"), self.temp),
            **dict.fromkeys(("LOCALAPPDATA", "XDG_CACHE_HOME"), self.local),
            **dict.fromkeys(("USERPROFILE", "HOME"), folder / "home"),
        )
        if stacks.WINDOWS:  # no compiler of the host's, unless a test brings one
            self.env.update(PATH=os.path.join(os.environ["SYSTEMROOT"], "system32"))
            self.env.update(dict.fromkeys(("PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432"), folder / "programs"))
        else:
            self.env.update(
                TRITON_DEFAULT_FP_FUSION="1",
                TRITON_WINFIX_PORTABLE="1",
                TRITON_LIBCUDA_PATH=driver.parent,
                LD_LIBRARY_PATH=driver.parent,
            )
        self._scripts = 0

    def use(self, stack):
        self.python = [str(stacks.python(stack))]
        return self

    def shim(self, body="rig.launch()", **options):
        return self.finish(self.start(body, **options))

    def stock(self, body="rig.launch()", env=(), **options):
        run = self.shim(body, env={**dict(env), "TRITON_WINFIX": "0"}, **options)
        assert set(run.tally.get("states", {}).values()) <= {"disabled"}
        return run

    def released(self, body="rig.launch()", env=(), version="0.1.0", **options):
        """Run with that release in the place of this tree."""
        prelude = f"sys.path.insert(0, r'{stacks.release(version)}')\nimport triton_winfix\nimport rig\n"
        prelude += f"assert triton_winfix.__version__ == {version!r}"
        return self.shim(body, prelude=prelude, env={**dict(env), "_TRITON_WINFIX_PREFIX": None}, **options)

    @staticmethod
    def release(version):
        """The environment in which that release takes the place of this tree."""
        return {"PYTHONPATH": stacks.release(version)}

    def start(self, body="rig.launch()", *, prelude="import triton_winfix\nimport rig", env=()):
        return self.spawn(self.script(prelude, body), env=env)

    def script(self, *parts):
        """Return the file of the program that `source` makes of `parts`. The lab's helper modules lie beside it."""
        self._scripts += 1
        text = source(*parts)
        # An embedded Python does not put the script's folder on the path.
        injects = "; from windows_faults import inject" * ("inject(" in text)
        start = f"import os, sys; sys.path.insert(0, os.path.dirname(__file__)){injects}"
        return self.module(f"program{self._scripts}", start, text)

    def module(self, name, *parts):
        """Write a module that this machine's programs can import, and return its file."""
        if not (self.scripts / "rig.py").exists():
            self.scripts.mkdir(parents=True, exist_ok=True)
            for helper in ("rig.py", "timed_gpu.py", "windows_faults.py"):
                shutil.copyfile(LAB / helper, self.scripts / helper)
        path = self.scripts / f"{name}.py"
        path.write_text(source(*parts), encoding="utf-8")
        return path

    def command(self, *arguments, **options):
        """Run `triton-winfix` with these arguments."""
        return self.finish(self.spawn("-m", "triton_winfix", *arguments, **options))

    def paste(self, lines, typed=b"", code=0, **options):
        """Run each line in the system's shell, and require the exit status `code`. Returns the last one's run."""
        for line in lines:
            run = self.finish(self._start(line, shell=True, **options), typed, timeout=1200)
            assert (run if code else run.ok()).code == code, run.stdout + run.stderr
        return run

    def spawn(self, *arguments, **options):
        return self._start([*self.python, *map(str, arguments)], **options)

    def _start(self, command, env=(), cwd=None, shell=False):
        merged = {name.upper() if stacks.WINDOWS else name: value for name, value in {**self.env, **dict(env)}.items()}
        merged = {name: str(value) for name, value in merged.items() if value is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=merged, cwd=cwd or self.folder, shell=shell, **pipes)

    @staticmethod
    def finish(process, typed=b"", timeout=420):
        try:
            stdout, stderr = process.communicate(typed, timeout=timeout)
        finally:
            process.kill()
        return Run(
            process.returncode, *(text.decode(errors="replace").replace("\r\n", "\n") for text in (stdout, stderr))
        )

    def cached(self, pattern):
        (path,) = self.cache.glob(f"*/{pattern}")
        return path

    def counts(self):
        with contextlib.suppress(FileNotFoundError):
            return json.loads((self.local / "triton_winfix" / "counters.json").read_text())["counts"]
        return {}

    def litter(self):
        return [*self.cache.glob("*/tmp.*"), *self.cache.glob("*/*.tmp.*"), *self.temp.iterdir()]
