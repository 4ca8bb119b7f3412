"""Run Windows programs on a Linux host."""

import functools
import os
import select
import shutil
import subprocess
import sys

from . import stacks

PREFIX = stacks.HOME / "wine"
SETTINGS = {
    "WINEPREFIX": str(PREFIX),
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    # Microsoft's runtimes first, as on Windows. No .NET or browser installer, and no debugger window after a crash.
    # No mount manager: each stat would ask it for the volume's serial number, which doubles the time of an import.
    "WINEDLLOVERRIDES": "ucrtbase,msvcp140=n,b;mscoree=;mshtml=;winedbg.exe=d;mountmgr.sys=d",
    "LANG": "C.UTF-8",  # or Wine cannot see non-ASCII file names
    "LC_ALL": "C.UTF-8",
    "KMP_AFFINITY": "disabled",  # torch's OpenMP asks for processor groups, which Wine lacks
}


def _loader():
    return shutil.which("/usr/lib/wine/wine64") or shutil.which("wine64") or shutil.which("wine")


def install(what, *packages):
    if not shutil.which("apt-get"):
        sys.exit(f"The tests need {what}. Install it and run this again.")
    print(f"Installing {what}", flush=True)
    apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=True, stdout=subprocess.DEVNULL)


def prepare():
    if not _loader():
        install("64-bit Wine", "wine", "wine64")
    if not (PREFIX / "ready").exists():
        print("Preparing Wine. It may say that the 32-bit rundll32.exe is missing, which does no harm.", flush=True)
        for command in (["wineboot", "-i"], ["winecfg", "-v", "win10"]):
            if run(command, os.environ):
                sys.exit(f"Wine does not work here: `{' '.join(command)}` failed.")
        share = PREFIX / "dosdevices" / "unc" / "localhost" / "c$"
        share.parent.mkdir(parents=True, exist_ok=True)
        share.unlink(missing_ok=True)
        share.symlink_to(PREFIX / "drive_c")
        (PREFIX / "ready").touch()


def adapt_python(folder):
    """Take out the two calls that Wine 8 lacks. Python has a fallback for each."""
    (folder / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    removal = "import _winapi; vars(_winapi).pop('CopyFile2', None)\n"
    (folder / "Lib" / "site-packages" / "wine.pth").write_text(removal)
    # A venv that uv makes for a build does not read that file.
    source = (folder / "Lib" / "shutil.py").read_bytes()
    (folder / "Lib" / "shutil.py").unlink()  # it is a hard link into conda's cache
    (folder / "Lib" / "shutil.py").write_bytes(source + removal.encode())
    for stray in ("lib", "bin"):  # Wine would confuse lib with Lib
        shutil.rmtree(folder / stray, ignore_errors=True)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@functools.cache
def _without_address_randomisation():
    """With it, one process in a few thousand finds its heap where Wine must map Windows' data."""
    if subprocess.run("setarch -R true", shell=True, capture_output=True).returncode == 0:
        return ["setarch", "-R"]
    print("`setarch -R` is refused here, so a process under Wine may now and then fail to start.", flush=True)
    return []


def run(command, environment, cwd=None):
    """Python's streams must be pipes here, and Wine's services inherit them: wait for the exit, not for end of file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*_without_address_randomisation(), _loader(), *command]
    with subprocess.Popen(command, env={**environment, **SETTINGS}, cwd=cwd, **pipes) as process:
        process.stdin.close()
        sinks = {process.stdout.fileno(): sys.stdout.buffer, process.stderr.fileno(): sys.stderr.buffer}
        while True:
            exited = process.poll() is not None
            ready = select.select(list(sinks), [], [], 0.05)[0]
            for source in ready:
                if data := os.read(source, 65536):
                    sinks[source].write(data)
                    sinks[source].flush()
                else:
                    del sinks[source]
            if exited and not ready:
                return process.returncode
