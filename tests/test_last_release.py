"""What each release stored still opens, and what it offered is still there.

test_memos.py has its memos, test_kept.py its autotuning results, test_alias.py its alias, and
test_run_check.py its reports.
"""

import json
import re
from functools import partial
from pathlib import Path

import pytest

import triton_winfix
from lab import installs, stacks
from lab.windows_faults import rot
from triton_winfix import cli

LAST = [*stacks.RELEASES][-1]
WORK = "rig.launch(); rig.tune()"


def print_interface():
    import argparse
    import json
    import sys

    import triton_winfix
    from triton_winfix import cli, settings

    def words(parser):
        found = {}
        for action in parser._actions:
            found |= {word: dict.fromkeys(action.choices or ()) for word in action.option_strings}
            if not action.option_strings and action.choices:
                is_command = isinstance(action.choices, dict)
                found |= {name: words(action.choices[name]) if is_command else {} for name in action.choices}
        return found

    argparse.ArgumentParser.parse_args = lambda parser, *_: parser
    public = {name: getattr(triton_winfix, name) for name in triton_winfix.__all__}
    with triton_winfix.check_bounds() as report:
        pass
    patches = {patch.name: [each for each in dir(patch) if each[0] != "_"] for patch in triton_winfix.status()}
    constants = [*vars(settings).values(), *vars(sys.modules.get("triton_winfix.logs", settings)).values()]
    interface = {
        "report": dict.fromkeys(vars(report)),
        "names": {name: dict.fromkeys(getattr(each, "__annotations__", ())) for name, each in public.items()},
        "patches": {name: dict.fromkeys(attributes) for name, attributes in patches.items()},
        "commands": words(cli.parse([])),
        "variables": dict.fromkeys(each for each in constants if str(each).startswith("TRITON_")),
    }
    print(json.dumps(interface))


@pytest.fixture(params=reversed(stacks.RELEASES))
def version(request):
    return request.param


@pytest.fixture
def old(machine, version):
    """The environment in which that release takes the place of this tree."""
    return machine.release(version)


def fields(document, path=""):
    """The path of every field. The members of a list are told apart by their ids."""
    if isinstance(document, list):
        return {
            each
            for item in document
            if isinstance(item, dict)
            for each in fields(item, f"{path}/{item.get('id', '*')}")
        }
    if isinstance(document, dict):
        return {path}.union(*(fields(value, f"{path}/{name}") for name, value in document.items()))
    return {path}


def test_its_cache_is_a_hit_and_its_checksums_still_find_damage(machine, version):
    machine.released(WORK, version=version).launched()
    run = machine.shim(WORK).launched()
    assert run.compiles == 0
    assert run.builds == 0
    assert run.launches == 2
    assert machine.counts() == {}
    for pattern, old_text in (("add.json", b"ieee"), ("add.autotune.json", b"1.0")):  # stock would notice neither
        for path in machine.cache.glob(f"*/{pattern}"):
            rot(path, path.read_bytes().index(old_text))
    run = machine.shim(WORK).launched()
    assert run.compiles == 2
    assert run.launches > 2


@pytest.mark.windows
@pytest.mark.slow
def test_a_helper_that_it_stored_under_our_own_name_is_a_hit(machine, version):
    machine.use("3.1").released(version=version).launched()
    assert machine.cached("cuda_utils.winfix*.pyd").is_file()
    run = machine.shim().launched()
    assert run.compiles == 0
    assert run.builds == 0


def test_its_fallback_cache_is_a_hit_and_its_counters_go_on(machine, version):
    machine.cache.write_text("a file")
    machine.released(version=version).launched()
    counted = machine.counts()
    assert counted
    assert counted.items() <= json.loads(machine.command("cache", "stats", "--json").stdout)["counts"].items()
    run = machine.shim().launched()
    assert run.compiles == 0
    assert run.builds == 0
    assert machine.counts() == {name: 2 * count for name, count in counted.items()}


@pytest.mark.parametrize("how", [[], ["--sitecustomize"]], ids=["marker", "sitecustomize"])
@pytest.mark.slow(keep=1)
def test_what_it_has_enabled_stays_on_and_can_be_disabled(machine, old, version, how):
    machine.python = [str(installs.venv("3.8" if stacks.WINDOWS else "linux", machine.folder / "venv"))]
    assert machine.command("--version", env=old).printed == [f"triton-winfix {version}"]
    machine.command("enable", *how, env=old).ok()
    probe = "import triton\nprint(getattr(sys.modules.get('triton_winfix'), '__version__', None))"
    assert machine.shim(probe, prelude="").ok().printed == [triton_winfix.__version__]
    machine.command("disable").ok()
    assert machine.shim(probe, prelude="").ok().printed == ["None"]
    assert list(machine.folder.glob("venv/[Ll]ib/**/site-packages/sitecustomize.py")) == []


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_the_copy_of_triton_that_its_setup_left_is_put_back(machine, release):
    def interrupted(release):
        import os

        from triton_winfix.setup import backup

        backup.make(*[[backup.TRITON], {}] if release != "0.2.0" else [])
        os.rename(backup.site() / "triton", backup.site() / "~riton")

    def restore():
        from triton_winfix.setup import backup

        backup.restore()

    machine.python = [str(installs.venv("3.8" if stacks.WINDOWS else "linux", machine.folder / "venv"))]
    machine.shim(partial(interrupted, release), prelude="", env=machine.release(release)).ok()
    machine.shim(restore, prelude="").ok()
    machine.shim().launched()


def test_its_unfinished_removal_is_finished(machine):
    def stopped_removal():
        import os
        import sys

        from windows_faults import inject

        from triton_winfix import cli

        def remove(path):
            return os._exit(9) if str(path).endswith(".cubin") else inner(path)

        inner = inject(os, "remove", remove)
        sys.argv[1:] = ["cache", "clear"]
        cli.main()

    machine.released(version="0.2.0").launched()
    machine.cached("add.source").unlink()  # as up to Triton 3.3, where nothing else shows that it was an entry
    assert machine.shim(stopped_removal, prelude="", env=machine.release("0.2.0")).code == 9
    assert machine.cached("removing.winfix").is_file()
    machine.command("cache", "clear", "--force").ok()
    assert list(machine.cache.glob("*/add.*")) == []


def manual_of(version):
    return "\n".join(path.read_text("utf-8") for path in sorted((stacks.release(version) / "docs").glob("*.md")))


def test_each_command_in_its_manual_is_understood(version):
    code = "\n".join(manual_of(version).split("```")[1::2])
    lines = re.findall(r"(?:^triton-winfix|-m triton_winfix) (?!is on)([a-z].*)", code, re.MULTILINE)
    assert len(lines) > 10
    assert all(callable(cli.parse(line.split()).run) for line in lines)


@pytest.mark.windows
def test_each_program_in_the_last_manual_prints_what_is_shown(machine):
    examples = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", manual_of(LAST), re.DOTALL)
    assert len(examples) > 2
    for code, shown in examples:
        (path := machine.folder / "example.py").write_text(code)
        machine.use("torch-newest" if "torch" in code else "3.8")
        run = machine.finish(machine.spawn(path, env={"TRITON_INTERPRET": "1" if "torch" in code else None})).ok()
        assert run.stdout.replace(str(path), path.name) == shown


def test_its_names_patches_flags_and_variables_are_all_there(machine, old):
    before, now = (
        fields(json.loads(machine.shim(print_interface, prelude="", env=env).ok().stdout)) for env in (old, {})
    )
    samples = {"/names/OutOfBoundsError/offset", "/patches/ptxas/reason", "/commands/cache/prune/--max-size"}
    assert samples | {"/variables/TRITON_WINFIX_STRICT", "/report/unchecked"} <= before <= now


def test_the_ids_of_the_checks_that_only_a_broken_machine_shows_are_all_there(version):
    def ids(package):
        source = "".join(path.read_text("utf-8") for path in Path(package).glob("d[oi]*/**/*.py"))
        return set(re.findall(r'"((?:amd|cache|dll|files|gpu|packages|toolchain|xpu)\.[a-z-]+)"', source))

    before = ids(stacks.release(version) / "triton_winfix")
    assert {"amd.sdk", "xpu.loader"} <= before <= ids(Path(triton_winfix.__file__).parent)


@pytest.mark.parametrize(
    "words",
    [
        "doctor",
        "cache stats",
        "cache verify",
        "cache prune --max-size 1GB",
        "cache clear --dry-run",
        "bench --rounds 1",
    ],
)
@pytest.mark.slow(keep=1)
def test_its_json_fields_and_the_doctors_checks_are_all_there(warm_machine, old, words):
    warm_machine.cached("add.cubin").write_bytes(b"")
    before, now = (json.loads(warm_machine.command(*words.split(), "--json", env=env).stdout) for env in (old, {}))
    assert fields(before) - fields(now) == set()
    assert now["schema"] == before["schema"]
