"""Tells PyInstaller what a frozen program needs of us. It finds this through an entry point."""

import os


def hook_folders() -> list[str]:
    return [os.path.dirname(__file__)]
