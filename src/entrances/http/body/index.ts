export { readJson, readJsonWithData } from "./json.js";
export { mediaTypeOf, readBytes } from "./read.js";
