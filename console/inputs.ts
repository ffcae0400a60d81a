import { button, byId, el, icon, setText, spelledOut } from "./dom.js";
import { bytes } from "./format.js";
import { tabStorage } from "./tab-storage.js";

/** The playground's input files: dropped anywhere on the page, or chosen with the button. */
export function createInputs(example: File, bodyBytes: number, onRemoveSent: () => void) {
  // A reload loses the user's files. The example must not take the place of one.
  const gone = new Set<string>(JSON.parse(tabStorage.get("inputs") ?? "[]"));
  const files = new Map(gone.has(example.name) ? [] : [[example.name, example]]);
  const sent = new Map<string, File>();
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
    show(problems);
  }

  function remove(name: string): void {
    files.delete(name);
    if (sent.delete(name)) onRemoveSent();
    show();
    byId("add-files").focus();
  }

  function show(problems: string[] = []): void {
    const own = [...files.values()].filter((file) => file !== example).map(({ name }) => name);
    for (const name of own) gone.delete(name);
    tabStorage.set("inputs", JSON.stringify([...own, ...(gone.has(example.name) ? [example.name] : [])]));
    const lost =
      gone.size > 0
        ? [`The reload lost your ${[...gone].join(", ")}. Add ${gone.size > 1 ? "them" : "it"} again.`]
        : [];
    setText(byId("input-problem"), [...problems, ...lost].join(" "));
    byId("input-list").replaceChildren(...[...files.values()].map((file) => chip(file, () => remove(file.name))));
  }

  byId("add-files").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    void add([...(picker.files ?? [])]);
    picker.value = "";
  });
  acceptDrops(add);
  show();
  return {
    /** What a session lacks. One that `hasInputs` has those that were marked as sent. */
    async unsent(hasInputs: boolean) {
      if (!hasInputs) sent.clear();
      const wanted = [...files.values()].filter((file) => sent.get(file.name) !== file);
      const markSent = (): void => {
        for (const file of wanted) sent.set(file.name, file);
      };
      return { encoded: await Promise.all(wanted.map(encode)), markSent };
    },
  };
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
