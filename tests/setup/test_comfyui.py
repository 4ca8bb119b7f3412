"""The double-click, from a plain download, in a folder like ComfyUI's portable build, with Windows' real pip.

triton-windows and SageAttention 1.0.6 are real. Version 2's wheels are fixtures with the real names, on a server of the
test's own, and our source is told their address and hashes. So are torch, PyTorch's index, and ComfyUI's main.py.
"""

import hashlib
import http.server
import shutil
import threading
import zipfile
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pytest

from lab import installs, node, stacks
from lab.programs import source
from triton_winfix.diagnosis import sage
from triton_winfix.diagnosis.installed import Torch

pytestmark = pytest.mark.windows

LAUNCHER = b".\\python_embeded\\python.exe -s ComfyUI\\main.py --windows-standalone-build\r\npause\r\n"
OLD_TORCH, NEW_TORCH = ("2.7.1+cu128", "3.3.1"), ("2.11.0+cu130", "3.6.0")
FOR_OLD, FOR_NEW = sage.wheel_for(Torch("2.7.1", "12.8")), sage.wheel_for(Torch("2.11.0", "13.0"))
YES, NO = b"y\n", b"\n"


def comfyui_main():
    import logging
    import pathlib
    import runpy
    import sys

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for script in pathlib.Path("ComfyUI/custom_nodes").glob("*/prestartup_script.py"):
        runpy.run_path(str(script))
    if "--use-sage-attention" in sys.argv:
        from sageattention import sageattn  # noqa: F401

        logging.info("Using sage attention")


def version_2(release):
    """Like the real one, it loads only beside the torch that it is built for."""
    import torch

    if not torch.__version__.startswith(release):
        raise ImportError("DLL load failed while importing _fused")
    sageattn = None  # noqa: F841


def a_gpu(works):
    import types

    class Eight:
        def __mul__(self, factor):
            return types.SimpleNamespace(sum=lambda: types.SimpleNamespace(item=lambda: 8 * factor))

    import sys

    globals().update(ones=lambda *_, **__: Eight(), Tensor=None, float16=None)
    globals()["cuda"].is_available = lambda: works and "operation" in sys.argv  # this torch could run no kernel


class Portable:
    def __init__(self, machine, site, address):
        self.machine, self.site, self.root = machine, site, site.parents[2]
        self.node = self.root / "ComfyUI/custom_nodes" / node.NAME
        self.download = self.root / "triton-winfix-main/triton-winfix-main"  # as Explorer unpacks it
        self.second_launcher = self.root / "run_nvidia_gpu_sageattention.bat"
        self._address, self._hashes = address, {}
        installs.replace(self.root / "run_nvidia_gpu.bat", LAUNCHER)
        installs.replace(self.root / "ComfyUI/main.py", source(comfyui_main))

    def has_torch(self, version, triton):
        for old in self.site.glob("torch-*.dist-info"):
            shutil.rmtree(old)
        installs.fake_torch(self.site, version, triton, more="Tensor = float16 = None")

    def publish(self, wheel, loads_with, *, is_its_makers=True):
        path = self.machine.folder / "releases" / unquote(wheel.address.removeprefix(f"{sage.RELEASES}/"))
        files = {"sageattention/__init__.py": source(partial(version_2, loads_with))}
        installs.wheel(path.parent, sage.NAME, wheel.version, "-".join(path.stem.split("-")[2:]), files)
        if is_its_makers:
            self._hashes[wheel.sha256] = hashlib.sha256(path.read_bytes()).hexdigest()
        return path

    def publish_torch(self, version, *, works):
        """Put a CUDA build on the index. Its GPU can add, if it `works`, and do nothing else."""
        installs.fake_torch(folder := self.machine.temp / "torch", version, "3.3.1", source(partial(a_gpu, works)))
        files = {f"torch/{path.name}": path.read_text() for path in (folder / "torch").iterdir()}
        index = self.machine.folder / "releases/whl" / version.partition("+")[2] / "torch"
        installs.wheel(index, "torch", version, files=files, requires=['triton==3.3.1; platform_system == "Linux"'])

    def _told(self, data):
        addresses = {sage.RELEASES: self._address, "https://download.pytorch.org": self._address}
        for real, fixture in (addresses | self._hashes).items():
            data = data.replace(real.encode(), fixture.encode())
        return data

    def unpack_the_download(self):
        project = node.SOURCE.parents[1]
        files = [*project.glob("*"), *project.glob("src/**/*"), *project.glob("integrations/**/*")]
        for path in (each for each in files if each.is_file() and "__pycache__" not in each.parts):
            installs.replace(self.download / path.relative_to(project), self._told(path.read_bytes()))
        self.node.parent.mkdir(exist_ok=True)

    def unpack_the_node(self):
        built = next(stacks.DIST.glob("*.whl"))
        with zipfile.ZipFile(built) as old, zipfile.ZipFile(told := self.machine.temp / built.name, "w") as new:
            for name in old.namelist():
                new.writestr(name, self._told(old.read(name)))
        zipfile.ZipFile(node.pack(told, self.machine.temp)).extractall(self.node.parent)

    def wheel(self):
        (path,) = self.node.glob("triton_winfix-*.whl")
        return path

    def double_click_the_download(self, *answers, **options):
        run = self.machine.paste(["install-for-comfyui.bat"], typed=b"".join(answers), cwd=self.download, **options)
        return run.stdout + run.stderr

    def double_click(self, *answers, **options):
        run = self.machine.paste(["install-triton.bat"], typed=b"".join(answers), cwd=self.node, **options)
        return run.stdout + run.stderr

    def start(self, launcher="run_nvidia_gpu.bat"):
        """Return ComfyUI's log."""
        return self.machine.paste([Path(launcher).name], cwd=self.root).stderr

    def versions(self):
        found = (path.stem.split("-") for path in self.site.glob("*.dist-info"))
        return {name: version for name, version in found if name in ("triton_windows", sage.NAME)}


@pytest.fixture
def server(machine):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=machine.folder / "releases")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


@pytest.fixture
def portable(machine, embedded, server):
    site = embedded(installs.ONLY_US, "AI 绘图 (1)/python_embeded", with_us=False) / "Lib/site-packages"
    installs.add(site, "parts", "pip")
    machine.env.update(PIP_RETRIES="0", NO_PROXY="127.0.0.1")
    made = Portable(machine, site, f"http://127.0.0.1:{server.server_port}")
    made.has_torch(*OLD_TORCH)
    return made


def test_from_nothing_to_sageattention_and_through_updates(portable):
    portable.publish(FOR_OLD, "2.7")
    portable.publish(FOR_NEW, "2.11")
    portable.unpack_the_download()
    said = portable.double_click_the_download(YES, YES)
    assert "SageAttention was tried in part" in said
    assert said.index("sageattn_qk_int8_pv_fp16_cuda") < said.index("Or else use run_nvidia_gpu.bat")
    assert len(said.splitlines()) <= 25, said
    assert {path.name: path.read_bytes() for path in portable.node.iterdir()} == node.files_of(portable.wheel())
    assert portable.versions()[sage.NAME] == FOR_OLD.version
    assert (portable.root / "run_nvidia_gpu.bat").read_bytes() == LAUNCHER
    log = portable.start(portable.second_launcher)
    assert "Ready: Triton, SageAttention 2.2.0" in log
    assert "Using sage attention" in log

    portable.has_torch(*NEW_TORCH)
    (line,) = [each for each in portable.start().splitlines() if each.startswith("triton-winfix")]
    assert "SageAttention 2.2.0 is built for torch 2.7 with CUDA 12" in line
    assert "do not pair" in line
    assert line.endswith("install-triton.bat")
    portable.double_click(NO, YES)
    assert portable.versions() == {"triton_windows": "3.6.0.post26", sage.NAME: FOR_NEW.version}
    assert "Using sage attention" in portable.start(portable.second_launcher)


@pytest.mark.slow(keep=0)
def test_a_node_that_pins_an_old_triton_and_no_network(portable, server):
    portable.unpack_the_node()
    pinning = installs.wheel(portable.machine.temp, "a_node", "1", requires=["triton-windows<3.3"])
    portable.machine.finish(portable.machine.spawn("-m", "pip", "install", pinning)).ok()
    before = portable.versions()
    server.shutdown()
    server.server_close()
    assert "setup could not do everything" in portable.double_click(YES, YES, code=1, env={"PIP_NO_INDEX": "1"})
    assert portable.versions() == before
    assert "Triton 3.2.0.post21 do not pair" in portable.start()

    said = portable.double_click(YES, YES, YES)
    assert "a_node requires triton-windows<3.3, which it will no longer get." in said
    assert "could not be downloaded" in said
    assert portable.versions() == {"triton_windows": "3.3.1.post21", sage.NAME: "1.0.6"}
    assert "Using sage attention" in portable.start(portable.second_launcher)


@pytest.mark.parametrize("fault", ["a wrong hash", "a failed trial"])
@pytest.mark.slow(keep=1)
def test_version_1_stays_if_version_2_is_bad(portable, fault):
    installs.add(portable.site, "3.3", "triton-windows")
    installs.add(portable.site, "parts", sage.NAME)
    portable.publish(FOR_OLD, "no torch", is_its_makers=fault != "a wrong hash")
    portable.unpack_the_node()
    said = portable.double_click(YES, YES, code=1)
    assert ("it has another checksum" if fault == "a wrong hash" else "The change was undone") in said
    assert "SageAttention was tried in part. Version 1.0.6 loads" in said
    assert portable.versions()[sage.NAME] == "1.0.6"
    assert not [*portable.site.glob("~*"), *portable.site.glob("triton-winfix.*")]


@pytest.mark.slow(keep=0)
def test_a_wheel_that_the_user_has_put_into_the_nodes_folder(portable):
    installs.add(portable.site, "3.3", "triton-windows")
    files = [portable.publish(FOR_OLD, "2.7"), portable.publish(FOR_NEW, "2.11")]
    portable.unpack_the_node()
    for path in files:
        path.rename(portable.node / path.name.replace(".whl", " (1).whl"))
    portable.double_click(YES, YES, env={"PIP_NO_INDEX": "1"})
    assert portable.versions()[sage.NAME] == FOR_OLD.version


@pytest.mark.slow(keep=0)
def test_uv_checks_the_hash_of_the_download_too(portable, machine):
    installs.add(portable.site, "3.3", "triton-windows")
    path = portable.publish(FOR_OLD, "2.7")
    portable.unpack_the_node()
    portable.double_click(NO, YES)
    installs.remove(portable.site / "pip")
    machine.env["PATH"] += f";{installs.uv(machine.folder / 'tools').parent}"
    right = path.read_bytes()
    portable.publish(FOR_OLD, "2.7.1")
    machine.finish(machine.spawn("-m", "triton_winfix", "setup", "--sage"), YES + NO).failed("another checksum")
    path.write_bytes(right)
    machine.command("setup", "--sage", "--yes").ok()
    assert portable.versions()[sage.NAME] == FOR_OLD.version


@pytest.mark.parametrize("works", [True, False])
@pytest.mark.slow(keep=1)
def test_a_cpu_torch_is_put_right_or_comes_back(portable, driver, works):
    shutil.copy(driver, portable.site.parents[1])
    installs.add(portable.site, "3.3", "triton-windows")
    portable.has_torch("2.7.1", "3.3.1")
    before = (portable.site / "torch/__init__.py").read_bytes()
    portable.publish_torch("2.7.1+cu126", works=works)
    portable.unpack_the_download()
    said = portable.double_click_the_download(NO, YES, YES, code=1)  # no kernel runs on the stand-in
    assert "Replace the CPU-only torch with torch 2.7.1+cu126" in said
    assert ("The change was undone" in said) is not works
    assert [path.stem for path in portable.site.glob("torch-*")] == ["torch-2.7.1+cu126" if works else "torch-2.7.1"]
    assert ((portable.site / "torch/__init__.py").read_bytes() == before) is not works
    assert "double-click" not in portable.start()  # which would only try the same again


@pytest.mark.slow(keep=0)
def test_the_node_of_0_3_0_is_upgraded_beside_an_old_setuptools_and_keeps_the_users_wheel(portable):
    installs.add(portable.site, "3.3", "triton-windows")
    installs.add(portable.site, "parts", "setuptools")
    old = stacks.release("0.3.0")
    shutil.copytree(
        old, portable.site, ignore=shutil.ignore_patterns("docs", "integrations", "bin"), dirs_exist_ok=True
    )
    shutil.copytree(old / "integrations/comfyui", portable.node)
    installs.replace(portable.node / "triton_winfix-0.3.0-py3-none-any.whl", "the old wheel")
    own = Path(shutil.move(portable.publish(FOR_OLD, "2.7"), portable.node))
    portable.unpack_the_download()
    assert own.name in portable.double_click_the_download(YES, YES)
    assert {path.name for path in portable.node.iterdir()} == {*node.files_of(portable.wheel()), own.name}
    assert "Ready: Triton, SageAttention 2.2.0" in portable.start()
    assert list(portable.site.glob("setuptools-65*"))


@pytest.mark.parametrize(
    ("place", "advice"), [("ComfyUI/custom_nodes/download", "not into custom_nodes"), ("a/b/c", "was not found")]
)
def test_a_download_in_the_wrong_place_says_where_it_belongs(portable, place, advice):
    portable.download = portable.root / place
    portable.unpack_the_download()
    assert advice in portable.double_click_the_download(NO, code=1)
    assert not portable.node.exists()
