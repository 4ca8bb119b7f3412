"""wrapt's FunctionWrapper, without the rest of wrapt.

`import wrapt` brings in a dozen modules, and lately asyncio too: a third as long as `import triton` takes. So the one
module that we need is loaded by itself, under a name of ours, which leaves the program's own `import wrapt` as it is.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any


def _function_wrapper() -> Any:
    if "wrapt" not in sys.modules:
        with contextlib.suppress(Exception):  # a wrapt that is laid out differently, or a frozen program
            spec: Any = importlib.util.find_spec("wrapt")
            package = sys.modules[f"{__name__}_package"] = ModuleType(f"{__name__}_package")
            package.__path__ = list(spec.submodule_search_locations)
            return importlib.import_module(".wrappers", package.__name__).FunctionWrapper
    import wrapt

    return wrapt.FunctionWrapper


FunctionWrapper = _function_wrapper()
