"""Prints the packages of this venv's own that none of the named ones needs, directly or through others."""

import re
import sys
from importlib import metadata


def name_in(text: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text, maxsplit=1)[0]).lower()


def main(kept: list[str]) -> None:
    folders = [folder for folder in sys.path if folder.startswith(sys.prefix)]
    # Conditions and extras are not looked at, so this keeps too much rather than too little.
    needs = {name_in(found.name): found.requires or [] for found in metadata.distributions(path=folders)}
    for name in kept:
        kept += map(name_in, needs.pop(name, []))
    print(*needs.keys() - {"pip", "setuptools"})


main(sys.argv[1:])
