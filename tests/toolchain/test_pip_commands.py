"""A remedy must not cost the user the build of torch that drives their card."""

import types

import pytest

from triton_winfix.toolchain import versions

INDEX = "--index-url https://download.pytorch.org/whl"


@pytest.fixture
def environment(monkeypatch):
    def install(installer="pip", **packages):
        monkeypatch.setattr(versions, "installed", lambda name: packages.get(name.replace("-", "_")))
        distribution = types.SimpleNamespace(read_text=lambda _: installer)
        monkeypatch.setattr(versions, "metadata", types.SimpleNamespace(distribution=lambda _: distribution))

    return install


@pytest.mark.parametrize(
    ("torch", "installer", "ending"),
    [
        ("2.8.0+cu128", "uv", f"torch==2.8.0+cu128 {INDEX}/cu128"),
        ("2.10.0.dev20251001+cu128", "pip", f"{INDEX}/nightly/cu128"),
        ("2.8.0", "pip\n", "--no-deps torch==2.8.0"),
        ("2.5.1", "conda", None),
        ("2.5.1", None, None),
        ("2.9.0+rocmsdk20251116", "pip", None),
    ],
)
def test_torch_is_reinstalled_from_where_it_came_or_not_at_all(environment, torch, installer, ending):
    environment(installer, torch=torch)
    assert versions.reinstall_torch().endswith(ending) if ending else versions.reinstall_torch() is None


def test_torchvision_and_torchaudio_follow_torch(environment):
    environment(torch="2.7.1", torchvision="0.22.1", torchaudio="2.7.1+cpu")
    same = f"install torch==2.7.1+cu126 torchvision==0.22.1+cu126 torchaudio==2.7.1+cu126 {INDEX}/cu126"
    assert versions.install_torch("2.7.1", "cu126").endswith(same)
    assert "install torch==2.6.0+cu126 torchvision torchaudio --" in versions.install_torch("2.6.0", "cu126")


def test_intels_torch_keeps_intels_triton(environment):
    environment(torch="2.8.0+xpu", pytorch_triton_xpu="3.4.0")
    assert versions.install_triton((3, 4)).endswith(f"install torch==2.8.0+xpu {INDEX}/xpu")
    assert versions.reinstall_triton().endswith(f"pytorch-triton-xpu==3.4.0 {INDEX}/xpu")
