import json
import os
import shutil
import subprocess
import time
from argparse import ArgumentTypeError

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import installs, stacks
from triton_winfix.cli import amounts

DAY = 86400


def cache(machine, *words, code=0):
    run = machine.command("cache", *words, "--json", env={"TORCHINDUCTOR_CACHE_DIR": machine.folder / "inductor"})
    assert run.code == code, run.stderr
    return json.loads(run.stdout)


def age(path, seconds):
    for each in (*path.glob("**/*"), path) if path.is_dir() else (path,):
        os.utime(each, (time.time() - seconds,) * 2)


def entry(machine, letter, days):
    installs.replace(machine.cache / (letter * 52) / "k.source", bytes(1000))
    age(machine.cache / (letter * 52), days * DAY)


def test_stats_and_verify_cover_both_caches(warm_machine):
    module = warm_machine.folder / "inductor" / "ab" / f"cab{'a' * 49}.py"
    installs.replace(module, "def call(")
    places = cache(warm_machine, "stats")["places"]
    assert [(place["kind"], place["entries"]) for place in places] == [("triton", 2), ("inductor", 1)]
    assert places[0]["bytes"] == sum(path.stat().st_size for path in warm_machine.cache.glob("*/*"))
    cubin = warm_machine.cached("add.cubin")
    cubin.write_bytes(b"")
    assert len(cache(warm_machine, "verify", "--fix", "--dry-run", code=1)["damaged"]) == 2
    assert cubin.exists()
    assert cache(warm_machine, "verify", "--fix")["removed"]["entries"] == 2
    assert not cubin.parent.exists()
    assert not module.exists()
    assert cache(warm_machine, "verify")["damaged"] == []
    assert str(warm_machine.cache) in warm_machine.command("cache", "stats").ok().stdout


def test_prune_takes_the_least_recently_used_and_spares_what_is_in_use(machine):
    for letter, days in zip("ABCDE", (40, 20, 10, 5, 0.06), strict=True):
        entry(machine, letter, days)
    for name, days in (("tmp.winfix_0123", 1), (".winfix-locks/old", 1), (".winfix-locks/new", 0)):
        installs.replace(machine.cache / name, "")
        age(machine.cache / name, days * DAY)

    def left():
        return "".join(sorted(path.parent.name[0] for path in machine.cache.glob("*/k.source")))

    assert cache(machine, "prune", "--max-size", "0", "--dry-run")["removed"]["entries"] == 4
    assert left() == "ABCDE"
    assert cache(machine, "prune", "--older-than", "30d")["removed"] == {"entries": 1, "leftovers": 2, "bytes": 1000}
    assert cache(machine, "prune", "--max-size", "2.5 kB")["bytes_left"] == 2000
    assert left() == "DE"
    assert cache(machine, "prune", "--max-size", "0")["bytes_left"] == 1000
    assert left() == "E"


def test_a_hit_refreshes_an_entry(warm_machine):
    age(warm_machine.cache, 40 * DAY)
    warm_machine.shim().launched()
    assert cache(warm_machine, "prune", "--older-than", "1 day")["removed"]["entries"] == 0


def test_clear_leaves_an_override_that_began_as_a_copy_of_an_entry(warm_machine):
    original = warm_machine.cached("add.cubin").parent
    override = shutil.copytree(original, warm_machine.cache / ("B" * 52))
    names = sorted(os.listdir(override))
    cache(warm_machine, "clear")
    assert not original.exists()
    assert sorted(os.listdir(override)) == names


def test_clear_leaves_documents_and_follows_no_link(warm_machine):
    key = warm_machine.cached("add.cubin").parent.name
    names = [
        "thesis.json",
        "my_cuda_kernels_for_the_thesis_2024_backups/k.cubin",
        f"{'a' * 32}/notes.json",
        f"{key}/notes.txt",
        f"../outside/{'B' * 52}/k.cubin",
        "tmp.123e4567-e89b-12d3-a456-426614174000/thesis.docx",
        "../inductor/ab/mine.py",
    ]
    documents = [warm_machine.cache / name for name in names]
    installs.replace(lock := warm_machine.folder / "inductor/locks/mine.lock", "")
    age(lock, DAY)
    installs.replace(unpacked := warm_machine.cache / "tmp.00000000-e89b-12d3-a456-426614174000/k.cubin", "")
    age(unpacked.parent, DAY)
    for path in documents:
        installs.replace(path, "mine")
    if not stacks.WINDOWS:
        (warm_machine.cache / ("C" * 52)).symlink_to(documents[4].parent)
    assert cache(warm_machine, "clear")["removed"]["entries"] == 2
    assert [path.read_text() for path in documents] == ["mine"] * 7
    assert lock.exists()
    assert not unpacked.exists()
    assert not list(warm_machine.cache.glob("*/add.*"))


@pytest.mark.parametrize("command", [["clear"], ["prune", "--max-size", "0"]])
def test_overrides_dumps_and_headers_in_the_caches_own_folder_stay(machine, command):
    def program():
        from triton.runtime.cache import get_dump_manager

        for name in ("add.ttgir", "add.ptx", "add.cubin"):
            get_dump_manager("ab" * 32).put("edited by hand", name)

    machine.shim(program, prelude="import triton_winfix", env={"TRITON_DUMP_DIR": machine.cache}).ok()
    kept = [*machine.cache.glob("*/add.*"), machine.folder / "inductor" / "ab" / f"cab{'a' * 49}.h"]
    kept.append(machine.cache / ".winfix-locks" / "notes.txt")
    for path in (*kept[3:], temp := kept[0].with_name("tmp.pid_1_a")):
        installs.replace(path, "edited by hand")
    age(machine.folder, 40 * DAY)
    cache(machine, *command)
    assert [path.read_text() for path in kept] == ["edited by hand"] * 5
    assert not temp.exists()


@pytest.mark.parametrize("stack", ["3.8", "3.2"] if stacks.WINDOWS else ["linux", "linux-3.1"])
def test_a_removal_that_stops_at_any_file_is_finished_by_the_next(machine, stack):
    def program():
        import contextlib
        import functools
        import os
        import shutil
        from pathlib import Path

        from triton_winfix.cache import upkeep

        [folder] = [path.parent for path in Path(os.environ["TRITON_CACHE_DIR"]).glob("*/add.cubin")]
        whole = shutil.copytree(folder, folder.parent.parent / "whole")
        remove = os.remove

        def refuse(held, refusal, path):
            if os.path.basename(path) == held:
                raise refusal
            remove(path)

        def prune():
            upkeep.prune(upkeep.Removal(), lambda _: None, max_size=None, older_than=86400)

        for refusal in (PermissionError(13, "in use"), KeyboardInterrupt()):
            for held in os.listdir(whole):
                shutil.copytree(whole, folder, dirs_exist_ok=True)
                for path in (*folder.iterdir(), folder):
                    os.utime(path, (1e9, 1e9))
                os.remove = functools.partial(refuse, held, refusal)
                with contextlib.suppress(KeyboardInterrupt):
                    prune()
                was_kept = (folder / held).exists()
                os.remove = remove
                prune()
                print(was_kept, folder.exists())

    machine.shim().launched()
    run = machine.shim(program, prelude="", env={"TORCHINDUCTOR_CACHE_DIR": machine.folder / "inductor"})
    assert set(run.ok().printed) == {"True False"}


def test_clear_spares_what_a_running_build_needs(machine):
    shard = machine.folder / "inductor" / "ab"
    module, old_library = shard / f"cab{'a' * 49}.py", shard / f"cab{'b' * 49}.main.so"
    library, its_source = (shard / f"cab{'c' * 49}.main.{suffix}" for suffix in ("so", "cpp"))
    half_a_kernel, temp = machine.cache / ("A" * 52) / "k.source", shard / ".12.34.tmp"
    for path in (module, old_library, library, its_source, half_a_kernel, temp):
        installs.replace(path, "text")
    age(old_library, DAY)
    age(library, DAY)  # a hit renews only the time of its source
    assert cache(machine, "clear")["spared"] == 5
    assert {*shard.iterdir(), *machine.cache.glob("*/*")} == {module, library, its_source, half_a_kernel, temp}
    assert cache(machine, "clear", "--force")["spared"] == 0
    assert [*shard.iterdir(), *machine.cache.iterdir()] == []


def test_a_reader_that_leaves_early_causes_no_traceback(machine):
    process = machine.spawn("-m", "triton_winfix", "cache", "stats")
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 0


@pytest.mark.native
def test_clear_follows_no_junction(machine):
    installs.replace(machine.folder / "outside" / "k.cubin", "mine")
    machine.cache.mkdir()
    subprocess.run(["cmd", "/c", "mklink", "/J", machine.cache / ("C" * 52), machine.folder / "outside"], check=True)
    cache(machine, "clear")
    assert (machine.folder / "outside" / "k.cubin").exists()


@pytest.mark.windows
def test_a_loaded_helper_is_skipped_and_its_process_lives_on(machine):
    process = machine.start("rig.launch(); print('up', flush=True); input(); rig.launch(128)")
    assert process.stdout.readline().strip() == b"up"
    run = machine.command("cache", "clear").ok()
    assert f"Skipped, in use or protected: {machine.cached('*.pyd')}" in run.stdout
    assert machine.finish(process, typed=b"\n").launched().launches == 2


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (amounts.size, "5GB", 5e9),
        (amounts.size, "500 MiB", 500 * 2**20),
        (amounts.size, " 1,5 g", 1.5e9),
        (amounts.size, "2 gigabytes", 2e9),
        (amounts.age, "30d", 30 * DAY),
        (amounts.age, "'2 Weeks'", 14 * DAY),
    ],
)
def test_sizes_and_ages_are_read_as_people_write_them(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize("text", ["5", "-1GB", "1,500MB", "30m ago", "nan", ""])
def test_an_unclear_amount_is_refused(text):
    for read in (amounts.size, amounts.age):
        with pytest.raises(ArgumentTypeError, match="such as"):
            read(text)


@given(st.text("0123456789.,- eGgBbiMdh'", max_size=12))
def test_any_text_is_an_amount_or_a_clear_error(text):
    try:
        assert amounts.size(text) >= 0
    except ArgumentTypeError as error:
        assert repr(text) in str(error)
