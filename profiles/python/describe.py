"""Prints, as JSON, what fumehood needs to know about this interpreter. Fails before Python 3.10.

The first argument is a folder to byte-compile for it, or empty. The others are modules to look for.
"""

import compileall
import json
import sys
from importlib import metadata, util


def describe(wanted: list[str]) -> dict[str, object]:
    # A distribution's metadata folder is named <name>-<version>; reading the files would take far longer.
    folders = (getattr(found, "_path", None) for found in metadata.distributions())
    names = (folder.stem.split("-") for folder in folders if folder)
    packages = {name[0].lower().replace("_", "-"): name[1] for name in reversed(list(names)) if len(name) > 1}
    return {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "prefixes": [sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix],
        "packages": dict(sorted(packages.items())),
        "found": [name for name in wanted if util.find_spec(name)],
    }


if __name__ == "__main__":
    if sys.argv[1]:
        compileall.compile_dir(sys.argv[1], quiet=2)
    print(json.dumps(describe(sys.argv[2:])))
