import type { ConsoleStart } from "#service/src/contract/console.js";
import type { ProfileInfo } from "#service/src/contract/profile.js";
import { type Api, Refused } from "./api.js";
import { byId, el, setText } from "./dom.js";
import { createEditor } from "./editor.js";
import { messageOf } from "./format.js";
import { createInputs } from "./inputs.js";
import { createOutput } from "./output.js";
import { tabStorage } from "./tab-storage.js";

const starters: Record<string, string> = {
  node: `const { readFileSync } = require("node:fs");

const [, ...rows] = readFileSync("sales.csv", "utf8").trim().split("\\n");
const revenue = rows.reduce((sum, row) => sum + Number(row.split(",").at(-1)), 0);
console.log(\`\${rows.length} rows, revenue \${revenue}\`);
`,
  bash: `# Each line shows as soon as it is written.
for region in North South East West; do
    echo "$region: $(grep -c "$region" sales.csv) rows"
    sleep 0.5
done
`,
};

interface Listeners {
  onProfile(profile: ProfileInfo): void;
  onRunChange(): void;
}

/** The editor, its inputs and its output, around one run at a time. Each language keeps a draft of its own. */
export function startPlayground(api: Api, { profiles, example, body_bytes }: ConsoleStart, listeners: Listeners): void {
  const form = byId<HTMLFormElement>("program");
  const choice = byId<HTMLSelectElement>("profile");
  const timeout = byId<HTMLInputElement>("timeout");
  const chosen = () => profiles[choice.selectedIndex];
  const drafts = new Map<string, string>();
  const editor = createEditor((code) => {
    const language = chosen()?.language ?? "";
    drafts.set(language, code);
    tabStorage.set(`draft.${language}`, code);
  });
  const inputs = createInputs([new File([example.input.content], example.input.name)], body_bytes);
  const output = createOutput();
  let current: { connection: AbortController; id?: string } | undefined;

  function loadProfile(): void {
    const profile = chosen();
    if (!profile) return;
    const { language, name, limits, ceilings } = profile;
    const starter = language === "python" ? example.code : starters[language];
    editor.load(drafts.get(language) || tabStorage.get(`draft.${language}`) || starter || "", language);
    timeout.placeholder = String(limits.timeout_ms / 1000);
    timeout.max = String(ceilings.timeout_ms / 1000);
    tabStorage.set("profile", name);
    listeners.onProfile(profile);
  }

  async function run(): Promise<void> {
    const running: NonNullable<typeof current> = { connection: new AbortController() };
    const { signal } = running.connection;
    const code = editor.code();
    const limits = timeout.value ? { timeout_ms: Math.round(timeout.valueAsNumber * 1000) } : {};
    setCurrent(running);
    editor.markLine(null);
    output.begin();
    try {
      const request = { code, profile: chosen()?.name, limits, inputs: await inputs.encode() };
      const result = await api.execute(request, signal, (event) => {
        output.add(event);
        if (event.type !== "started") return;
        running.id = event.id;
        listeners.onRunChange();
      });
      output.finish(result);
      if (editor.code() === code) editor.markLine(result.exception?.line ?? null);
    } catch (error) {
      if (signal.aborted) output.fail("cancelled", "You stopped the request.");
      else output.fail(error instanceof Refused ? "refused" : "failed", messageOf(error));
    }
    setCurrent(undefined);
    listeners.onRunChange();
  }

  function setCurrent(running: typeof current): void {
    current = running;
    form.classList.toggle("running", running !== undefined);
    setText(byId("run-label"), running ? "Stop" : "Run");
  }

  /** Cancelling by id brings a result, with the files so far. Before there is an id, only hanging up cancels. */
  function stop({ id, connection }: NonNullable<typeof current>): void {
    if (id) api.send("DELETE", `runs/${id}`).catch((error) => error instanceof Refused || connection.abort());
    else connection.abort();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!current) void run();
  });
  byId("run").addEventListener("click", (event) => {
    if (!current) form.requestSubmit();
    // A double click on Run would otherwise stop what it had just started.
    else if (event.detail < 2) stop(current);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  choice.addEventListener("change", loadProfile);
  choice.append(
    ...profiles.map(({ name, version }) => el("option", { value: name }, `${name} ${version ?? ""}`.trim())),
  );
  choice.selectedIndex = Math.max(
    0,
    profiles.findIndex(({ name }) => name === (tabStorage.get("profile") ?? "python")),
  );
  loadProfile();
}
