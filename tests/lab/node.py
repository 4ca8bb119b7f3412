"""Packs the ComfyUI node."""

import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "integrations" / "comfyui"
NAME = "ComfyUI-triton-winfix"


def pack(wheel, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{NAME}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(wheel, f"{NAME}/{wheel.name}")
        for path in sorted(filter(Path.is_file, SOURCE.iterdir())):
            # cmd can miss a label in a file with Unix line ends.
            archive.writestr(f"{NAME}/{path.name}", path.read_text(encoding="utf-8").replace("\n", "\r\n"))
    return folder / f"{NAME}.zip"
