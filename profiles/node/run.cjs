// Runs a program as `node PATH` would, but leaves a file at PATH only if the program's code names its own location.
// In a new interpreter: run.cjs SOURCE PATH [ARG]...

const fs = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { compileFunction } = require("node:vm");
const namesOwnFile = require("./own-file.cjs");

module.exports = { run, rehearse };
if (require.main === module) run(process.argv.slice(2));

/** @param {string[]} script */
function run([source, path, ...args]) {
  const text = fs.readFileSync(source, "utf8");
  const isNamed = namesOwnFile(text);
  process.argv.splice(1, Infinity, path, ...args);
  for (const file of Object.keys(require.cache)) if (file.startsWith(`${__dirname}/`)) delete require.cache[file];
  // Node resolves imports and finds package.json from a real file alone.
  const isPlaced = place(path, text);
  if (isPlaced && !isNamed) removeOnceRead(path, isCommonJs(text));
  // From the event loop, so that no frame of this file is in the program's stack traces.
  process.nextTick(Module.runMain, isPlaced ? path : source);
}

/** Node compiles each function at its first call. Making those calls ahead takes that off a request's path. */
function rehearse() {
  fs.writeFileSync("/dev/null", `${pathToFileURL(__filename)}`, { mode: 0o644 });
  namesOwnFile("");
  isCommonJs("");
  // Loaded at its first use.
  void fs.promises;
}

/** False if the workspace is full. @param {string} path @param {string} text */
function place(path, text) {
  try {
    fs.writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    return true;
  } catch {
    fs.rmSync(path, { force: true });
    return false;
  }
}

/** @param {string} text */
function isCommonJs(text) {
  try {
    return Boolean(compileFunction(text, ["exports", "require", "module", "__filename", "__dirname"]));
  } catch {
    return false;
  }
}

/**
 * Removes the file between Node's last read of it and the program's first statement. Node reads an ES module twice if
 * it first tries it as CommonJS.
 * @param {string} path @param {boolean} mayBeCommonJs
 */
function removeOnceRead(path, mayBeCommonJs) {
  const url = pathToFileURL(path).href;
  const [{ readFileSync }, { readFile }] = [fs, fs.promises];
  const remove = () => {
    fs.readFileSync = readFileSync;
    fs.promises.readFile = readFile;
    fs.unlinkSync(path);
    delete require.cache[path];
  };
  fs.readFileSync = (file, options) => {
    const content = readFileSync(file, options);
    if (`${file}` === url || (file === path && mayBeCommonJs)) remove();
    return content;
  };
  fs.promises.readFile = async (file, options) => {
    const content = await readFile(file, options);
    if (`${file}` === url) remove();
    return content;
  };
}
