"""The `triton-winfix` command. Exit status: 0 fine, 1 a failure was found, 2 misuse."""

from __future__ import annotations

import argparse
import sys

from .. import __version__
from . import bench, cache, doctor, enable, run


def main() -> int:
    parser = argparse.ArgumentParser(prog="triton-winfix", description="Makes Triton dependable on Windows.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (doctor, run, enable, cache, bench):
        module.add_to(commands)
    ours, programs = run.split(sys.argv[1:])
    arguments = parser.parse_args(ours or ["--help"], argparse.Namespace(program=programs))
    if arguments.run is run.run:  # Ctrl-C is the program's to handle
        return run.run(arguments)
    try:
        return arguments.run(arguments)  # type: ignore[no-any-return]
    except KeyboardInterrupt:
        return 130
