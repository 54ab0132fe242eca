"""The Neo4j driver, imported without the data-frame libraries that it would load if it saw them.

Mellitus sends it only plain lists, and those imports would double the time of a quick command.
"""

import sys

_unloaded = [name for name in ("numpy", "pandas", "pyarrow") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_unloaded))  # type: ignore[arg-type]
try:
    import neo4j
    import neo4j.exceptions
finally:
    for _name in _unloaded:
        del sys.modules[_name]

__all__ = ["neo4j"]
