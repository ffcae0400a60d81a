import { foldersOf } from "./names.js";

const NAMES = new Set([
  ...[".git", ".hg", ".svn", ".venv", "node_modules", "site-packages", "__pycache__"],
  ...[".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".ipynb_checkpoints"],
]);
/** A virtual environment and a cache can have any name, and say what they are with such a file. */
const MARKER = /\/(pyvenv\.cfg|CACHEDIR\.TAG)$/;

export function isToolFolder(path: string, namesInIt: string[] = []): boolean {
  return NAMES.has(path.slice(path.lastIndexOf("/") + 1)) || namesInIt.some((name) => MARKER.test(`/${name}`));
}

/**
 * Finds the folders that hold version control, an environment or a cache. The function that it returns gives a file's
 * outermost such folder.
 */
export function findToolFolders(files: { name: string }[]): (name: string) => string | undefined {
  const marked = new Set(files.flatMap(({ name }) => (MARKER.test(name) ? [name.replace(MARKER, "")] : [])));
  return (name) => foldersOf(name).find((folder) => marked.has(folder) || isToolFolder(folder));
}
