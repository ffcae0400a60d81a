// The service copies it here from its own dependencies.
const { tokenizer, tokTypes } = require("./acorn.cjs");

/** Matched against the program's tokens, joined by spaces, with strings and regular expressions left out. */
const LOCATIONS = [
  / __filename /,
  / (module|require \. main) \. filename /,
  / import \. meta (?!\. (dirname|resolve|main) )/,
  / argv \[ 1 \] /,
  / process \. argv (?!\. length |(\[|\. (slice|at) \() ([2-9]|\d\d+) )/,
  // cluster.fork() starts the program's file.
  / (isPrimary|isMaster|isWorker) /,
];

/** Whether a program's code, apart from its comments and strings, names its own file. @param {string} text */
module.exports = function namesOwnFile(text) {
  let code = " ";
  try {
    for (const { type, value } of tokenizer(text, { ecmaVersion: "latest" }))
      code += `${type === tokTypes.name || type === tokTypes.num ? value : type.label} `;
  } catch {
    // Node reports the syntax error.
  }
  return LOCATIONS.some((pattern) => pattern.test(code));
};
