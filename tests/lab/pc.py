"""The fixture `pc`, on which `setup` runs in this process, with an imitated installer and imitated probes."""

import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from packaging.requirements import Requirement

from triton_winfix import cli, enabling
from triton_winfix.cache import places
from triton_winfix.cli import doctor
from triton_winfix.diagnosis import driver, installed, sage
from triton_winfix.diagnosis.checks import probing
from triton_winfix.diagnosis.checks.pc import TRIALS, Pc
from triton_winfix.diagnosis.checks.probing import Failure, Probe
from triton_winfix.enabling import CannotChange
from triton_winfix.setup import backup, change, installing, plan

from . import installs

TRITONS = ["3.1.0", "3.2.0", "3.3.1", "3.4.0", "3.6.0", "3.8.0"]


class FixturePc:
    """`fails` maps the name of a probe to a function that says whether it fails with what is installed now."""

    def __init__(self, environment, capsys):
        self.has, self.site, self._capsys = environment.has, environment.site, capsys
        self.index = {"triton-windows": TRITONS, "sageattention": ["1.0.6"], "setuptools": ["80"]}
        self.fails = {"sage": lambda: Pc().problem("packages.sageattention")}
        self.reaches_github = True
        self.cuda_builds = ["2.8.0+cu126", "2.8.0+cu128", "0.23.0+cu126", "0.23.0+cu128"]  # on PyTorch's index

    def planned(self, **wishes):
        """The descriptions of the plan's steps, and its notes."""
        made = plan.make(Pc(runs_probes=True), plan.Wishes(**wishes))
        notes = [str(note) for note in (*made.notes, made.refusal) if note]
        return [step.description for step in made.steps], "\n".join(notes)

    def set_up(self, *words):
        """The exit status and the output of `setup`."""
        arguments = cli.parse(["setup", *map(str, words)])
        return arguments.run(arguments), "".join(self._capsys.readouterr())

    def contents(self):
        return {str(path.relative_to(self.site)): path.read_bytes() for path in self.site.rglob("*") if path.is_file()}

    def put(self, name, version):
        for old in self.site.glob(f"{name.replace('-', '_')}-*.dist-info"):
            shutil.rmtree(old)
        if "triton" in name:
            self.has(**{name: version})
        else:
            installs.fake(self.site, name, version, files={f"{name}/__init__.py": f"# {version}"})

    def install(self, command):
        words = command.words[command.words.index("install") + 1 :]
        if "--requirement" in words:
            listing = unquote(Path(words[-1]).read_text())
            if "github.com" in listing and not self.reaches_github:
                raise installing.Failed("no network")
            self.put(sage.NAME, re.search(r"sageattention-(2[^-]+)-", listing)[1])
        elif "--index-url" in words:
            self._install_from_pytorch(words)
        elif "--find-links" in words:
            for old in self.site.glob("triton-*.dist-info"):
                shutil.rmtree(old)
            (wheel,) = Path(words[words.index("--find-links") + 1]).glob("*.whl")
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.site)
        else:
            for each in (Requirement(word) for word in words if not word.startswith("-")):
                versions = list(each.specifier.filter(self.index[each.name]))
                if not versions:
                    raise CannotChange(f"No matching distribution found for {each}")
                self.put(each.name, versions[-1])

    def _install_from_pytorch(self, words):
        assert "--no-deps" in words
        for name, version in (word.split("==") for word in words if "=" in word):
            for old in self.site.glob(f"{name}-*.dist-info"):
                for row in (old / "RECORD").read_text().splitlines():
                    (self.site / row.partition(",")[0]).unlink()
                old.rmdir()
            if name == "torch":
                installs.fake_torch(self.site, version, "3.4.0")
            else:
                self.put(name, version)

    def probe(self, name):
        if self.fails.get(name, bool)():
            return Probe(failures={"import": Failure(f"RuntimeError: the probe {name} fails", [])})
        gpu = driver.ask().gpu and installed.torch() and installed.torch().cuda and "GeForce"
        result = {"gpu": gpu, "right": True, "torch_ms": 4.0, "sage_ms": 2.0}
        on_the_gpu = result if gpu else None
        run = result if name == "compile" else on_the_gpu
        return Probe(
            {
                "import": {"is_supported": True},
                "helper": {"attempts": [["tcc", None, None]]},
                "compile": {"ptxas": ["ptxas", "12.8"]},
                "launch": on_the_gpu,
                "run": run,
            }
        )


@pytest.fixture
def pc(environment, monkeypatch, capsys):
    made = FixturePc(environment, capsys)
    monkeypatch.setattr(installed, "backup_folder", lambda: environment.site / "triton-winfix.backup")
    monkeypatch.setattr(backup, "_long", str)
    monkeypatch.setattr(change.refusals, "is_in_use", lambda path: False)
    monkeypatch.setattr(enabling, "works", lambda: True)
    monkeypatch.setattr(installing, "run", made.install)
    monkeypatch.setattr(installing, "prints", lambda command, version: version in made.cuda_builds)
    monkeypatch.setattr(probing, "run", lambda names, *_: {names[0]: made.probe(names[0])})
    monkeypatch.setattr(doctor, "examine", lambda examined, **_: [examined.findings(id)[0] for id in TRIALS.values()])
    Path(places.lasting_marker()).touch()
    return made
