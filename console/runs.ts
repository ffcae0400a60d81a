import type { RunSummary } from "#service/src/contract/admin.js";
import type { Overview } from "#service/src/contract/console.js";
import { setBadge } from "./badge.js";
import { button, byId, el, liveList, type Row, setText } from "./dom.js";
import { coarseDuration, duration } from "./format.js";
import type { SendAction } from "./main.js";

type TimedRun = RunSummary & { ageMs: number };

/** The table of live runs, then recent ones. */
export function createRuns(sendAction: SendAction): (overview: Overview) => void {
  const showRows = liveList<TimedRun>(byId("run-rows"), (run) => createRow(run, sendAction));
  return ({ live, recent, now }) => {
    const runs = [...live, ...recent];
    // Ages go by the host's clock, which the browser's need not match.
    showRows(runs.map((run) => ({ ...run, ageMs: Date.parse(now) - Date.parse(run.created_at) })));
    setText(byId("run-count"), `${live.length} live, ${recent.length} recent`);
    byId("no-runs").hidden = runs.length > 0;
    byId("run-table").hidden = runs.length === 0;
  };
}

function createRow({ id, profile, caller, session, created_at }: TimedRun, sendAction: SendAction): Row<TimedRun> {
  const badge = el("span", { class: "badge" });
  const age = el("time", { datetime: created_at, title: new Date(created_at).toLocaleString() });
  const took = el("span");
  const cancel = button(
    { class: "small", "aria-label": `Cancel ${id}` },
    () => sendAction("DELETE", `runs/${encodeURIComponent(id)}`),
    "Cancel",
  );
  const element = el(
    "tr",
    {},
    el("td", {}, badge),
    el("td", { class: "id", title: id }, id),
    el("td", { class: "wide-only" }, profile),
    el("td", { class: "wide-only caller", title: session ? `${caller}, in ${session}` : caller }, caller),
    el("td", { class: "wide-only number" }, age),
    el("td", { class: "number" }, cancel, took),
  );
  return {
    element,
    update(run) {
      setBadge(badge, run.status ?? run.state);
      setText(age, `${coarseDuration(run.ageMs)} ago`);
      if (run.state !== "finished") return;
      cancel.remove();
      setText(took, run.wall_ms === null ? "–" : duration(run.wall_ms));
    },
  };
}
