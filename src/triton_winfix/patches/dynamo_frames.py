"""Keeps torch.compile from tracing our wrappers, as it would any function that gets a tensor after a graph break."""

import sys

from ..hooking.changes import Changes


def apply(changes: Changes) -> None:
    rules = vars(sys.modules["torch._dynamo.trace_rules"])
    before = set(rules["SKIP_DIRS"])
    rules["add"](__name__.partition(".")[0])
    ours = set(rules["SKIP_DIRS"]) - before

    def undo() -> None:
        rules["SKIP_DIRS"][:] = [folder for folder in rules["SKIP_DIRS"] if folder not in ours]
        rules["_recompile_re"]()

    changes.on_undo(undo)
    changes.names.append("the folders that dynamo skips")
