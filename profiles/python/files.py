"""Does one thing to a sandbox's files, for E2B's API, and prints JSON: files.py TASK PATH [MORE]"""

import base64
import json
import os
import shutil
import stat
import sys
import time

_CODES = {FileNotFoundError: "not_found", FileExistsError: "conflict", PermissionError: "forbidden"}


def describe(path: str) -> dict[str, object]:
    status = os.stat(path) if os.path.exists(path) else os.lstat(path)
    return {
        "name": os.path.basename(path),
        "path": path,
        "type": "FILE_TYPE_DIRECTORY" if stat.S_ISDIR(status.st_mode) else "FILE_TYPE_FILE",
        "size": str(status.st_size),
        "mode": stat.S_IMODE(status.st_mode),
        "permissions": stat.filemode(status.st_mode),
        "owner": "user",
        "group": "user",
        "modifiedTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(status.st_mtime)),
        **({"symlinkTarget": os.readlink(path)} if os.path.islink(path) else {}),
    }


def walk(folder: str, depth: int) -> list[str]:
    paths = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        paths += [
            entry.path,
            *(walk(entry.path, depth - 1) if depth > 1 and entry.is_dir(follow_symlinks=False) else []),
        ]
    return paths


def do(task: str, path: str, more: str = "1") -> dict[str, object]:
    if task == "ListDir":
        return {"entries": [describe(inner) for inner in walk(path, int(more))]}
    if task == "Remove":
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.remove(path)
        return {}
    if task == "Read":
        with open(path, "rb") as file:
            return {"content": base64.b64encode(file.read()).decode()}
    if task == "MakeDir":
        os.makedirs(path)
    elif task == "Move":
        os.makedirs(os.path.dirname(more), exist_ok=True)
        path = shutil.move(path, more)
    elif task == "Write":
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as target:
            shutil.copyfileobj(sys.stdin.buffer, target)
    return {"entry": describe(path)}


try:
    print(json.dumps(do(*sys.argv[1:])))
except OSError as error:
    print(json.dumps({"code": _CODES.get(type(error), "invalid_request"), "message": str(error)}))
