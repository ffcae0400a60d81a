import type { Overview } from "#service/src/contract/console.js";
import type { HistoryDetail, HistoryRow } from "#service/src/contract/history.js";
import type { Actions } from "./actions.js";
import type { Api } from "./api.js";
import { type Stage, setBadge } from "./badge.js";
import { showDetail } from "./dialogs.js";
import { actionButton, button, byId, el, liveList, type Row, setText, spelledOut, terms } from "./dom.js";
import { bytes, coarseDuration, duration, messageOf } from "./format.js";
import { describeLimits, forPerson } from "./limits.js";
import { asTerminal } from "./terminal.js";

type Shown = Pick<HistoryRow, "id" | "time" | "caller" | "language"> & {
  stage: Stage;
  ageMs: number;
  ended?: HistoryRow;
};

const [page, mostRows] = [50, 1000];

/** The table of live runs, then of the history, which a form searches. */
export function createRuns(api: Api, actions: Actions): (overview: Overview) => void {
  const form = byId<HTMLFormElement>("run-search");
  const showRows = liveList<Shown>(byId("run-rows"), (run) => createRow(run, api, actions));
  let [limit, turn] = [page, 0];
  let latest: Overview | undefined;

  async function show(overview = latest): Promise<void> {
    latest = overview;
    if (!overview) return;
    const [own, now] = [++turn, Date.parse(overview.now)];
    const { age, ...filter } = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]),
    );
    const since = age ? new Date(now - 60_000 * Number(age)).toISOString() : "";
    const found = await api
      .get<HistoryRow[]>(`admin/history?${new URLSearchParams({ ...filter, since, limit: `${limit}` })}`)
      .catch(messageOf);
    if (own !== turn) return;
    const ended = typeof found === "string" ? [] : found;
    const isSearch = Boolean(since) || Object.values(filter).some(Boolean);
    const live = isSearch ? [] : overview.live.filter(({ id }) => !ended.some((row) => row.id === id));
    const runs = [
      ...live.map((run) => ({ ...run, time: run.created_at, language: run.profile, stage: run.status ?? run.state })),
      ...ended.map((row) => ({ ...row, stage: row.status, ended: row })),
    ];
    // Ages go by the host's clock, which the browser's need not match.
    showRows(runs.map((run) => ({ ...run, ageMs: now - Date.parse(run.time) })));
    setText(byId("run-count"), `${overview.live.length} live`);
    setText(
      byId("no-runs"),
      typeof found === "string"
        ? found
        : isSearch
          ? "No run matches."
          : "Every caller's runs show here as they happen.",
    );
    byId("no-runs").hidden = runs.length > 0 && typeof found !== "string";
    byId("run-table").hidden = runs.length === 0;
    byId("older-runs").hidden = ended.length < limit || limit >= mostRows;
  }

  const showUpTo = (count: number): void => {
    limit = count;
    void show();
  };
  form.addEventListener("input", () => showUpTo(page));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("older-runs").addEventListener("click", () => showUpTo(limit + page));
  return (overview) => void show(overview);
}

function createRow({ id, language, caller }: Shown, api: Api, actions: Actions): Row<Shown> {
  const [badge, age, why] = [el("span", { class: "badge" }), el("time"), el("span", { class: "note why" })];
  const cancel = actionButton(
    { class: "small", "aria-label": `Cancel ${id}` },
    () => actions.send("DELETE", `runs/${encodeURIComponent(id)}`),
    "Cancel",
  );
  const open = () => actions.attempt(async () => showRun(await api.get(`admin/history/${encodeURIComponent(id)}`)));
  const details = button({ class: "small quiet", "aria-label": `Details of ${id}` }, open, "Details");
  const last = el("td", { class: "number" }, cancel);
  const element = el(
    "tr",
    {},
    el("td", {}, badge),
    el(
      "td",
      { class: "who" },
      el("span", { class: "caller" }, caller),
      el("span", { class: "id", title: id }, id),
      why,
    ),
    el("td", { class: "wide-only" }, language),
    el("td", { class: "wide-only number" }, age),
    last,
  );
  element.addEventListener(
    "click",
    ({ target }) =>
      details.isConnected && !(target as Element).closest("button") && getSelection()?.isCollapsed && open(),
  );
  return {
    element,
    update({ stage, time, ageMs, ended }) {
      setBadge(badge, stage);
      age.title = new Date(time).toLocaleString();
      setText(age, `${coarseDuration(ageMs)} ago`);
      if (!ended || details.isConnected) return;
      last.replaceChildren(details);
      why.append(...spelledOut(forPerson(ended.message ?? "")));
    },
  };
}

function showRun(run: HistoryDetail): void {
  const { usage, decision, limits } = run;
  const text = (given: string | null) => given && spelledOut(given);
  const printed = (stream: "stdout" | "stderr") =>
    run[stream] && el("pre", { class: "printed" }, ...asTerminal([{ stream, text: run[stream] }]));
  const used = usage && [
    `Queue ${duration(usage.queue_ms)}`,
    usage.wall_ms !== null && `Wall ${duration(usage.wall_ms)}`,
    usage.cpu_ms !== null && `CPU ${duration(usage.cpu_ms)}`,
    usage.peak_memory_bytes !== null && `Memory ${bytes(usage.peak_memory_bytes)}`,
  ];
  showDetail(
    run.id,
    terms([
      [
        "Status",
        [run.status, run.refusal, run.exit_code !== null && `exit code ${run.exit_code}`].filter(Boolean).join(", "),
      ],
      ["Message", text(run.message && forPerson(run.message))],
      ["Ended", new Date(run.time).toLocaleString()],
      ["Caller", run.caller],
      ["Session", text(run.session)],
      ["Request", text(run.request_id)],
      ["Call", [run.operation, run.profile].filter(Boolean).join(", ")],
      ["Gate", text(decision && `${decision.outcome}${decision.by ? ` by ${decision.by}` : ""}: ${decision.reason}`)],
      ["Limits", limits && describeLimits(limits)],
      ["Usage", used?.filter(Boolean).join(" · ") ?? null],
      [
        "Code",
        run.code ? el("pre", {}, ...spelledOut(run.code)) : "Code and output are kept only with history_text_kb.",
      ],
      ["stdout", printed("stdout")],
      ["stderr", printed("stderr")],
    ]),
  );
}
