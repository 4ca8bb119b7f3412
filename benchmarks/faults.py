"""A table of faults, stock beside patched: python dev.py python 3.8 benchmarks/faults.py"""

from common import SIDES, machines


def setting(variable, value):
    return lambda machine: machine.env.update({variable: value(machine)})


def damage(name, change):
    def spoil(machine):
        machine.stock().launched()
        machine.cached(name).write_bytes(change(machine.cached(name).read_bytes()))

    return spoil


def program(first_line):
    return lambda _: f"import errno, tempfile, windows_faults\ntempfile.gettempdir()\n{first_line}\nrig.launch()"


FAULTS = {
    "`CC` is a folder": setting("CC", lambda machine: machine.temp),
    "`CC` names a compiler that was removed": setting("CC", lambda machine: machine.temp / "cl.exe"),
    "Half a developer environment": setting("VCINSTALLDIR", lambda machine: machine.temp),
    "A cubin cut short": damage("add.cubin", lambda data: data[:1000]),
    "Zero-filled metadata": damage("add.json", lambda data: bytes(len(data))),
    "A group file that holds `[]`": damage("__grp__add.json", lambda _: b"[]"),
    "An antivirus holds each new file": program(
        "windows_faults.scan_every_write([os.environ['TRITON_CACHE_DIR']], 0.4)"
    ),
    "The cache's disk is full": program("windows_faults.refuse_writes(os.environ['TRITON_CACHE_DIR'], errno.ENOSPC)"),
    "The cache root is a file": lambda machine: machine.cache.touch(),
    "An accent in the cache's path": setting("TRITON_CACHE_DIR", lambda machine: machine.folder / "José"),
    "Quotes round the cache's path": setting("TRITON_CACHE_DIR", lambda machine: f'"{machine.cache}"'),
}

print("| Fault | Stock | Patched |\n|---|---|---|")
with machines() as new:
    for name, cause in FAULTS.items():
        cells = []
        for switch in SIDES.values():
            machine = new()
            run = machine.shim(cause(machine) or "rig.launch()", env={"TRITON_WINFIX": switch})
            errors = [line.split(":")[0].split(".")[-1] for line in run.stderr.splitlines() if "Error: " in line]
            cells.append("launches" if run.code == 0 and run.launches else f"`{errors[0]}`" if errors else "crashes")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
