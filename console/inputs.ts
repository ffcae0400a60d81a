import { button, byId, el, icon, setText, spelledOut } from "./dom.js";
import { bytes } from "./format.js";

/** The playground's input files: dropped anywhere on the page, or chosen with the button. */
export function createInputs(initial: File[], bodyBytes: number) {
  const files = new Map(initial.map((file) => [file.name, file]));
  const picker = byId<HTMLInputElement>("file-picker");
  // Files travel as base64.
  const mostBytes = (bodyBytes * 3) / 4;

  async function add(added: File[]): Promise<void> {
    const problems: string[] = [];
    for (const file of added) {
      const others = [...files.values()].filter(({ name }) => name !== file.name);
      if (others.reduce((sum, { size }) => sum + size, file.size) > mostBytes) {
        problems.push(`${file.name} was left out: inputs may add up to ${bytes(mostBytes)}.`);
        continue;
      }
      try {
        // A copy, because a browser refuses to read a file that has changed on disk since it was chosen.
        files.set(file.name, new File([await file.arrayBuffer()], file.name));
      } catch {
        problems.push(`${file.name} cannot be read. If it is a folder, add the files in it.`);
      }
    }
    setText(byId("input-problem"), problems.join(" "));
    show();
  }

  function remove(name: string): void {
    files.delete(name);
    show();
    byId("add-files").focus();
  }

  function show(): void {
    byId("input-list").replaceChildren(...[...files.values()].map((file) => chip(file, () => remove(file.name))));
  }

  byId("add-files").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    void add([...(picker.files ?? [])]);
    picker.value = "";
  });
  acceptDrops(add);
  show();
  return { encode: () => Promise.all([...files.values()].map(encode)) };
}

function chip({ name, size }: File, remove: () => void): HTMLElement {
  return el(
    "li",
    { class: "chip" },
    icon("file"),
    el("span", { class: "name" }, ...spelledOut(name)),
    el("span", { class: "note" }, bytes(size)),
    button({ class: "quiet", "aria-label": `Remove ${name}` }, remove, icon("close")),
  );
}

/** The whole page takes drops, since a near miss would otherwise make the browser leave it and open the file. */
function acceptDrops(add: (files: File[]) => void): void {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  const glow = (on: boolean) => byId("program").classList.toggle("dropping", on);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    glow(true);
  });
  addEventListener("dragleave", () => glow(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    glow(false);
    add([...(event.dataTransfer?.files ?? [])]);
  });
}

function encode(file: File): Promise<{ name: string; content: string; encoding: "base64" }> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, content: String(reader.result).split(",")[1] ?? "", encoding: "base64" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
