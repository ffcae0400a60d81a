import type { FileEntry } from "#service/src/contract/session.js";
import type { Variable } from "#service/src/contract/variables.js";
import type { Actions } from "./actions.js";
import { type Api, Refused } from "./api.js";
import { saveAs } from "./artifacts.js";
import { button, byId, el, setText, spelledOut } from "./dom.js";
import { bytes } from "./format.js";

const mostListed = 200;

/** The playground's session, with the lists of its variables and files. It ends with the page. */
export function createNotebook(api: Api, actions: Actions) {
  let session: { id: string; live: boolean } | undefined;

  async function create(): Promise<NonNullable<typeof session>> {
    const make = async (live: boolean) =>
      (await api.send("POST", "sessions", { live, budget: { runs: 100_000 } })).json();
    // Not every host has live sessions.
    return make(true).catch((error) => (error instanceof Refused ? make(false) : Promise.reject(error)));
  }

  function end(): void {
    if (session) api.send("DELETE", `sessions/${session.id}`).catch(() => {});
    session = undefined;
    show([], []);
  }

  function show(variables: Variable[], files: FileEntry[]): void {
    const note = (text: string) => el("span", { class: "note" }, ...spelledOut(text));
    const download = (name: string) => async () => {
      const path = `sessions/${session?.id}/files/${name.split("/").map(encodeURIComponent).join("/")}`;
      saveAs(name, await (await api.send("GET", path)).arrayBuffer());
    };
    setText(byId("variable-count"), `Variables (${variables.length})`);
    setText(byId("file-count"), `Files (${files.length})`);
    byId("variable-list").replaceChildren(
      ...variables
        .slice(0, mostListed)
        .map(({ name, type, summary }) =>
          el("li", {}, el("code", {}, ...spelledOut(name)), note(`${type} ${summary}`)),
        ),
    );
    byId("file-list").replaceChildren(
      ...files.slice(0, mostListed).map(({ name, size }) =>
        el(
          "li",
          {},
          button({ class: "small quiet" }, () => actions.attempt(download(name)), ...spelledOut(name)),
          note(bytes(size)),
        ),
      ),
    );
  }

  addEventListener("pagehide", end);
  return {
    end,
    /** `hasInputs` says whether it still has those that were sent. */
    async open(): Promise<{ id: string; hasInputs: boolean }> {
      const hasInputs = session?.live ?? false;
      session ??= await create();
      return { id: session.id, hasInputs };
    },
    async refresh(): Promise<void> {
      const asked = session;
      if (!asked) return;
      const list = <Item>(what: string) => api.get<Item[]>(`sessions/${asked.id}/${what}`).catch((): Item[] => []);
      const lists = await Promise.all([asked.live ? list<Variable>("variables") : [], list<FileEntry>("files")]);
      if (session === asked) show(...lists);
    },
  };
}
