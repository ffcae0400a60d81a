import type { ConsoleStart, Overview } from "#service/src/contract/console.js";
import type { Api } from "./api.js";
import { createApprovals } from "./approvals.js";
import { byId, setText } from "./dom.js";
import { messageOf } from "./format.js";
import { createHeader } from "./header.js";
import { createHost } from "./host.js";
import { startPlayground } from "./playground.js";
import { createRuns } from "./runs.js";
import { signIn } from "./sign-in.js";
import { watchOverview } from "./watch.js";

/** Sends an operator's action, shows its refusal if any, and refreshes the page's figures. */
export type SendAction = (method: string, path: string, body?: object) => Promise<void>;

const { api, start } = await signIn();
open(api, start);

function open(api: Api, start: ConsoleStart): void {
  const sendAction: SendAction = async (method, path, body) => {
    await api.send(method, path, body).then(
      () => toast(""),
      (error) => toast(messageOf(error)),
    );
    refresh();
  };
  const header = createHeader(sendAction);
  const host = createHost(start);
  const panels = [header.show, host.show, createRuns(sendAction), createApprovals(sendAction)];
  const show = (overview: Overview) => {
    for (const panel of panels) panel(overview);
  };
  const refresh = watchOverview(api, show, header.showUnreachable);
  startPlayground(api, start, { onProfile: host.showLimits, onRunChange: refresh });
  byId("toast-close").addEventListener("click", () => toast(""));
}

function toast(message: string): void {
  byId("toast").hidden = message === "";
  setText(byId("toast-text"), message);
}
