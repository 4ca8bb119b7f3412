"""Explains a failed import, and the error that ended the program. No hook of the interpreter is replaced.

This loads at the top of the user's program, so it imports the rest only when there is an error to explain.
"""

import atexit
import os
import sys

from ..hooking import could_not
from ..hooking.changes import Changes


def at_import(changes: Changes) -> None:
    """Do nothing but give `status()` a label. The import hook calls `catch`, so there is no function to wrap."""
    changes.names.append("the errors of importing triton, torch and their extensions")


def catch(error: Exception) -> Exception:
    """Return the error of a failed import, with the cause and the fix in its text if we know them."""
    if isinstance(error, ModuleNotFoundError) and error.name == "triton":  # programs go on without it, and compare it
        return error
    from ..diagnosis import explaining

    return explaining.with_findings(error)


def at_exit(changes: Changes) -> None:
    atexit.register(_advise_on_the_last_error)
    changes.on_undo(lambda: atexit.unregister(_advise_on_the_last_error))
    changes.names.append("what runs at exit")


def advise(error: BaseException) -> None:
    """Print the cause of `error` and its fix, if we know them and the error does not hold them already."""
    path = list(sys.path)
    try:
        # A file beside the script, such as csv.py, must not run in the place of a module that we import.
        library = os.path.dirname(os.__file__)
        has_script_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
        sys.path[:] = [library, *path[has_script_folder:], *path[:has_script_folder]]
        from ..diagnosis import explaining

        if explaining.is_evident(error):
            from ..diagnosis import checks  # noqa: F401

            sys.path[:] = [library, *path]  # the diagnosis must find the Triton that the program found
            for finding in explaining.not_yet_told(error) if sys.stderr else ():
                print(f"\ntriton_winfix: {finding}", file=sys.stderr)
    except Exception as ours:
        could_not("explain the program's error", ours)
    finally:
        sys.path[:] = path


def _advise_on_the_last_error() -> None:
    error = getattr(sys, "last_value", None)
    is_pythons_record = isinstance(error, Exception) and error.__traceback__ is getattr(sys, "last_traceback", None)
    if error is not None and is_pythons_record and _ended_the_program(error):
        advise(error)


def _ended_the_program(error: Exception) -> bool:
    """Return whether nothing caught `error`. pytest, IPython, `code` and the REPL set `sys.last_value` too.

    A traceback begins at the frame that caught the error. If nothing did, that is the main module's, with no caller.
    So a main script that catches an error, and stores it in `sys.last_value` itself, is taken to have ended with it.
    """
    if error.__traceback__ is None:
        return False
    frame = error.__traceback__.tb_frame
    if frame.f_back is not None or frame.f_code.co_name not in ("<module>", "_run_module_as_main"):
        return False
    was_typed_at_the_prompt = hasattr(sys, "ps1") and frame.f_code.co_filename.startswith("<stdin")
    return not (was_typed_at_the_prompt or sys.flags.interactive)
