import type { Overview } from "#service/src/contract/console.js";
import type { SendAction } from "./actions.js";
import { confirmed } from "./dialogs.js";
import { byId, setText } from "./dom.js";

/** The host's health and load, the banner that says why nothing can run, and the kill switch. */
export function createHeader(sendAction: SendAction) {
  const toggle = byId<HTMLButtonElement>("kill-switch");

  let releasedAt = Number.NEGATIVE_INFINITY;
  toggle.addEventListener("click", async ({ timeStamp }) => {
    const engaged = toggle.getAttribute("aria-checked") !== "true";
    // Two clicks that the browser did not count as a double one.
    if (timeStamp - releasedAt < 500) return;
    if (!engaged) releasedAt = timeStamp;
    const text = "Every run on this host is killed, and new ones are refused until you release the switch.";
    if (
      !engaged ||
      (await confirmed({ title: "Engage the kill switch?", text, no: "Keep running", yes: "Kill all runs" }))
    )
      await sendAction("POST", "admin/kill-switch", { engaged });
  });

  return {
    show({ problem, kill_switch, running, queued, concurrency, waiting }: Overview): void {
      toggle.setAttribute("aria-checked", String(kill_switch));
      showHealth(kill_switch ? "Stopped" : problem ? "Unavailable" : "Ready", problem);
      setText(byId("load-running"), `${running} of ${concurrency}`);
      setText(byId("load-queued"), String(queued));
      setText(byId("load-waiting"), String(waiting));
      byId("waiting-link").hidden = waiting === 0;
      document.title = `${waiting > 0 ? `(${waiting}) ` : ""}fumehood console`;
    },
    showUnreachable(why: string): void {
      showHealth("Offline", `${why} This page shows what it last knew, and keeps trying.`);
    },
  };
}

function showHealth(label: string, problem: string | null): void {
  setText(byId("health"), label);
  byId("health").dataset.tone = problem ? "bad" : "good";
  byId("app").classList.toggle("stale", label === "Offline");
  byId("problem").hidden = !problem;
  setText(byId("problem-text"), problem ?? "");
}
