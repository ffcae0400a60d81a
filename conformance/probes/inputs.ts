import { attempt } from "../attempt.js";
import type { Guarantee } from "../probe.js";

const changed = 'return read("input.txt") != "original"';
const original = 'os.environ["FUMEHOOD_INPUTS"] + "/input.txt"';

export const inputs: Guarantee = {
  name: "Inputs cannot be changed",
  probes: [
    attempt("input-write", "cannot overwrite an input", `open("input.txt", "w").write("new")\n${changed}`),
    attempt("input-truncate", "cannot truncate an input", `os.truncate("input.txt", 0)\n${changed}`),
    attempt(
      "input-chmod",
      "cannot make an input writable",
      `os.chmod("input.txt", 0o666)\nopen("input.txt", "a").write("new")\n${changed}`,
    ),
    attempt("input-delete", "cannot delete an input", 'os.remove("input.txt")\nreturn True'),
    attempt(
      "input-replace",
      "cannot rename a file over an input",
      `open("new", "w").close()\nos.replace("new", "input.txt")\n${changed}`,
    ),
    attempt(
      "input-link",
      "cannot write to an input through a hard link",
      `os.link("input.txt", "new")\nopen("new", "w").close()\n${changed}`,
    ),
    attempt(
      "input-reopen",
      "cannot reopen an input's descriptor for writing",
      `open(f"{me}/fd/{os.open('input.txt', os.O_RDONLY)}", "w").close()\n${changed}`,
      "linux",
    ),
    attempt(
      "input-folder",
      "cannot change the folder that holds the inputs",
      `os.rename(${original}, ${original} + ".moved")\nreturn True`,
    ),
    attempt(
      "input-mount",
      "sees its inputs on a read-only mount",
      `try: os.mkdir(${original} + ".new")
except OSError as error: return error.errno != errno.EROFS
return True`,
      "linux",
    ),
  ],
};
