import type { Approval } from "#service/engine/types.js";
import type { Overview } from "#service/http/console/views.js";
import { button, byId, el, liveList, type Row, setText, spelledOut } from "./dom.js";
import { roughly } from "./format.js";
import type { Act } from "./main.js";

type TimedApproval = Approval & { leftMs: number };

/** The requests that wait for the operator, oldest first, so that a new one moves no button. */
export function createApprovals(act: Act): (overview: Overview) => void {
  const showCards = liveList<TimedApproval>(byId("approval-list"), (approval) => createCard(approval, act));
  return ({ approvals, now }) => {
    showCards(approvals.map((each) => ({ ...each, leftMs: Date.parse(each.expires_at) - Date.parse(now) })));
    setText(byId("approval-count"), approvals.length > 0 ? `${approvals.length} waiting` : "");
    byId("no-approvals").hidden = approvals.length > 0;
  };
}

function createCard(approval: TimedApproval, act: Act): Row<TimedApproval> {
  const { id, action, destructive, caller, session, reason, detail } = approval;
  const answer = (decision: string) => () => act("POST", `admin/approvals/${encodeURIComponent(id)}`, { decision });
  const left = el("span", { class: "note" });
  const element = el(
    "li",
    { class: "approval" },
    el(
      "h3",
      {},
      ...spelledOut(action),
      destructive && el("span", { class: "badge", "data-tone": "bad" }, "destructive"),
      el("span", { class: "note" }, session ? `${caller} · ${session}` : caller),
    ),
    el("p", {}, ...spelledOut(reason)),
    // Shown whole, never in a scrolling box: what is approved must not hide below a run of blank lines.
    el("pre", {}, ...spelledOut(detail)),
    el(
      "div",
      { class: "answers" },
      left,
      button({}, answer("deny"), "Deny"),
      button({ class: "primary" }, answer("allow"), "Allow"),
    ),
  );
  element.addEventListener("click", ignoreRepeats, { capture: true });
  return { element, update: ({ leftMs }) => setText(left, `Expires in ${roughly(leftMs)}`) };
}

/** A double click's second half would answer the next request, which has moved up under the pointer. */
function ignoreRepeats(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}
