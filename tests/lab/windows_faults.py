"""Copied beside each program that the lab runs: what Windows does to a program, made to happen on demand."""

import contextlib
import errno
import os
import re
import sys
import threading
import time


def inject(owner, name, value):
    """Like `setattr`, but it fails if there is nothing of that name to replace. Returns what was there."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    return original


@contextlib.contextmanager
def held(path):
    """Open `path` with no sharing, as an antivirus does."""
    import _winapi
    import ctypes

    create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    handle = create_file(str(path), ctypes.c_ulong(_winapi.GENERIC_READ), 0, None, _winapi.OPEN_EXISTING, 0, None)
    if handle == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def hold(path, seconds):
    """Take `path` now if it can be taken, and let go of it later."""
    stack = contextlib.ExitStack()
    try:
        stack.enter_context(held(path))
    except OSError:
        return False
    timer = threading.Timer(seconds, stack.close)
    timer.daemon = True
    timer.start()
    return True


def scan(folders, seconds=0.4, pause=0.001, again=False):
    """Hold each new file in `folders` as soon as its writer lets go. Meant to run in another process."""
    seen = set()
    while True:
        for parent, _, names in (step for folder in folders for step in os.walk(folder)):
            for path in (os.path.join(parent, name) for name in names):
                if (again or path not in seen) and hold(path, seconds):
                    seen.add(path)
        time.sleep(pause)


def scan_every_write(folders, seconds):
    """An antivirus that never loses the race: it takes each new file just before this process next touches it."""
    seen, folders = set(), tuple(map(str, folders))

    def hook(event, arguments):
        if event in ("open", "os.rename", "os.remove") and isinstance(arguments[0], str | os.PathLike):
            path = _plain(arguments[0])
            if path.startswith(folders) and path not in seen and os.path.isfile(path) and hold(path, seconds):
                seen.add(path)

    sys.addaudithook(hook)


def refuse_writes(folder, code=errno.EACCES, after=0):
    """A read-only folder, or with ENOSPC a full disk. Wine enforces no ACL, and root ignores file modes."""
    writes = 0

    def hook(event, arguments):
        nonlocal writes
        creates = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (creates or event == "os.mkdir") and _plain(arguments[0]).startswith(str(folder)):
            writes += 1
            if writes > after and not (event == "os.mkdir" and os.path.isdir(arguments[0])):
                raise OSError(code, os.strerror(code), arguments[0])

    sys.addaudithook(hook)


def enforce_max_path():
    """Windows without LongPathsEnabled, at the file and process calls. Wine has no such limit."""

    def too_long(path, limit=259):
        return (
            isinstance(path, str | os.PathLike)
            and not str(path).startswith("\\\\?\\")
            and len(os.path.abspath(path)) > limit
        )

    def hook(event, arguments):
        if event == "subprocess.Popen":  # a narrow tool opens the paths in its arguments
            paths = [arguments[2], *re.findall(r'[A-Z]:\\[^" ]*', arguments[1].replace("\\\\?\\", ""))]
        else:
            paths = (
                arguments[:2]
                if event
                in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.listdir", "import", "ctypes.dlopen")
                else ()
            )
        for path in paths:
            if too_long(path, 247 if event == "os.mkdir" else 259):
                raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified", str(path), 3)

    def stat(path, *rest, inner=os.stat, **options):
        hook("open", (path,))
        return inner(path, *rest, **options)

    os.stat = stat
    for name in ("exists", "isfile", "isdir"):
        test = getattr(os.path, name)
        setattr(os.path, name, lambda path, inner=test: not too_long(path) and inner(path))
    sys.addaudithook(hook)


def _plain(path):
    return str(path).removeprefix("\\\\?\\")


def rot(path, at):
    """Flip one bit of a file as a failing disk does, which leaves its time as it was."""
    before, data = os.stat(path), bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
