"""Makes `import sentinel_gate` find the SDK that sentinel-agent-gate-client installed.

That SDK is in a folder of its own, so that it shares no file with the whole product, sentinel-agent-gate. Where both
are installed, the whole product's package is used. This module puts the package that it finds in its own place.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

for _folder in (*sys.path, os.path.join(os.path.dirname(__file__), "sentinel_agent_gate_client")):  # noqa: PTH118, PTH120
    _spec = PathFinder.find_spec(__name__, [_folder])
    # A package with an __init__.py: not this module, and not an empty folder that an uninstall left behind.
    if _spec and _spec.loader and _spec.submodule_search_locations:
        sys.modules[__name__] = module_from_spec(_spec)
        _spec.loader.exec_module(sys.modules[__name__])
        break
else:
    raise ImportError("files of sentinel-agent-gate-client are missing: install it again")
