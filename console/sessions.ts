import type { SessionRow } from "#service/src/contract/admin.js";
import type { FileEntry } from "#service/src/contract/session.js";
import type { Actions } from "./actions.js";
import type { Api } from "./api.js";
import { confirmed, showDetail } from "./dialogs.js";
import { actionButton, button, byId, el, liveList, type Row, setText, spelledOut } from "./dom.js";
import { bytes, duration, messageOf } from "./format.js";

const mostRows = 200;

/** Every session, while its panel is open. They are in the order of their making, which use does not change. */
export function createSessions(api: Api, actions: Actions): () => void {
  const panel = byId<HTMLDetailsElement>("session-panel");
  const showRows = liveList<SessionRow>(byId("session-rows"), (session) => createRow(session, api, actions));

  async function show(): Promise<void> {
    if (!panel.open) return setText(byId("session-count"), "");
    try {
      const all = await api.get<SessionRow[]>("admin/sessions");
      showRows(all.slice(0, mostRows).sort((a, b) => a.created_at.localeCompare(b.created_at)));
      setText(
        byId("session-count"),
        all.length > mostRows ? `the ${mostRows} last used, of ${all.length}` : `${all.length} in all`,
      );
    } catch (error) {
      setText(byId("session-count"), messageOf(error));
    }
  }

  panel.addEventListener("toggle", show);
  return () => void show();
}

function createRow({ id, owner, live }: SessionRow, api: Api, { send, attempt }: Actions): Row<SessionRow> {
  const path = `sessions/${encodeURIComponent(id)}`;
  const listFiles = async () => {
    const files = await api.get<FileEntry[]>(`${path}/files`);
    showDetail(
      `Files of ${id}`,
      files.map(({ name, size }) => el("div", {}, el("dt", {}, bytes(size)), el("dd", {}, ...spelledOut(name)))),
    );
  };
  const ask = (yes: string, text: string, method: string, end: string) =>
    actionButton(
      { class: "small", "aria-label": `${yes} ${id}` },
      async () =>
        (await confirmed({ title: `${yes} this session of ${owner}?`, text, no: "Keep it", yes })) &&
        send(method, path + end),
      yes,
    );
  const [figures, files] = [el("span", { class: "note" }), button({ class: "small quiet" }, () => attempt(listFiles))];
  const abort = ask(
    "Abort",
    "Its runs are killed and its variables lost. Its files can still be read.",
    "POST",
    "/abort",
  );
  const remove = ask("Delete", "Its runs are killed, and its files and variables deleted for good.", "DELETE", "");
  const who = el(
    "div",
    { class: "who" },
    el("span", { class: "caller" }, owner),
    el("span", { class: "id" }, id),
    figures,
  );
  return {
    element: el("li", {}, who, files, abort, remove),
    update({ state, memory_bytes, spent, files: count, file_bytes }) {
      const memory = memory_bytes !== null && `${bytes(memory_bytes)} of memory`;
      const spending = [
        `${spent.runs} runs`,
        `${duration(spent.cpu_ms)} of CPU`,
        spent.cost > 0 && `cost ${spent.cost}`,
      ];
      setText(figures, [state, live && "live", memory, ...spending].filter(Boolean).join(" · "));
      setText(files, `${count} files, ${bytes(file_bytes)}`);
      abort.disabled = state === "aborted";
    },
  };
}
