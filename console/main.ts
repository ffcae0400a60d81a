import type { Overview } from "#service/src/contract/console.js";
import { createActions } from "./actions.js";
import { guardClicks } from "./aim.js";
import { createApprovals } from "./approvals.js";
import { createHeader } from "./header.js";
import { createHost } from "./host.js";
import { startPlayground } from "./playground.js";
import { createRuns } from "./runs.js";
import { createSessions } from "./sessions.js";
import { signIn } from "./sign-in.js";
import { watchOverview } from "./watch.js";

const { api, start } = await signIn();
const actions = createActions(api, () => refresh());
const header = createHeader(actions.send);
const host = createHost();
const panels = [
  actions.onReached,
  header.show,
  host.show,
  startPlayground(api, actions, start, { onProfile: host.showLimits, onRunChange: () => refresh() }),
  createRuns(api, actions),
  createSessions(api, actions),
  createApprovals(actions.send),
];
const refresh = watchOverview(api, show, header.showUnreachable);
guardClicks(actions.toast);

function show(overview: Overview): void {
  for (const panel of panels) panel(overview);
}
