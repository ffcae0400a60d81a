import type { Overview } from "#service/src/contract/console.js";
import { byId, setText } from "./dom.js";
import type { SendAction } from "./main.js";

/** The host's health and load, the banner that says why nothing can run, and the kill switch. */
export function createHeader(sendAction: SendAction) {
  const toggle = byId<HTMLButtonElement>("kill-switch");
  const confirmation = byId<HTMLDialogElement>("kill-confirmation");
  const setKillSwitch = (engaged: boolean) => sendAction("POST", "admin/kill-switch", { engaged });

  toggle.addEventListener("click", () => {
    if (toggle.getAttribute("aria-checked") === "true") void setKillSwitch(false);
    else confirmation.showModal();
  });
  byId("kill-keep").addEventListener("click", () => confirmation.close());
  byId("kill-engage").addEventListener("click", () => {
    confirmation.close();
    void setKillSwitch(true);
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
  byId("problem").hidden = !problem;
  setText(byId("problem-text"), problem ?? "");
}
