import type { Approval } from "#service/src/contract/admin.js";
import type { Overview } from "#service/src/contract/console.js";
import { button, byId, el, liveList, type Row, setText, spelledOut } from "./dom.js";
import { coarseDuration } from "./format.js";
import type { SendAction } from "./main.js";

type TimedApproval = Approval & { leftMs: number };

/** The requests that wait for the operator, oldest first, so that a new one does not move the buttons of the others. */
export function createApprovals(sendAction: SendAction): (overview: Overview) => void {
  const showCards = liveList<TimedApproval>(byId("approval-list"), (approval) => createCard(approval, sendAction));
  return ({ approvals, waiting, now }) => {
    showCards(approvals.map((each) => ({ ...each, leftMs: Date.parse(each.expires_at) - Date.parse(now) })));
    const shown = approvals.length < waiting ? `, the oldest ${approvals.length} shown` : "";
    setText(byId("approval-count"), waiting > 0 ? `${waiting} waiting${shown}` : "");
    byId("no-approvals").hidden = approvals.length > 0;
  };
}

function createCard(approval: TimedApproval, sendAction: SendAction): Row<TimedApproval> {
  const { id, action, destructive, caller, session, reason, detail } = approval;
  const answer = (decision: string) => () =>
    sendAction("POST", `admin/approvals/${encodeURIComponent(id)}`, { decision });
  const left = el("span", { class: "note" });
  const text = el("pre", {}, ...spelledOut(detail));
  const more = el("p", { class: "more", hidden: "" }, "This is longer than its box. Scroll to read all of it.");
  // Scroll bars can be invisible, and what is approved must not hide below a run of blank lines.
  const watcher = new ResizeObserver(() => {
    more.hidden = text.scrollHeight <= text.clientHeight;
    if (!text.isConnected) watcher.disconnect();
  });
  watcher.observe(text);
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
    text,
    more,
    el(
      "div",
      { class: "answers" },
      left,
      button({}, answer("deny"), "Deny"),
      button({ class: "primary" }, answer("allow"), "Allow"),
    ),
  );
  element.addEventListener("click", ignoreRepeats, { capture: true });
  return { element, update: ({ leftMs }) => setText(left, `Expires in ${coarseDuration(leftMs)}`) };
}

/** A double click's second half would answer the next request, which has moved up under the pointer. */
function ignoreRepeats(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}
