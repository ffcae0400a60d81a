import { existsSync } from "node:fs";
import { auditPlace, openAuditLog } from "../../../audit/log.js";
import { killSwitchSchema, reloadSchema } from "../../../contract/admin.js";
import type { Settings } from "../../../host/settings/settings.js";
import { openKillSwitch } from "../../../policy/kill-switch.js";
import { callAsOperator, NoService, say, type Target } from "./connect.js";

/** `fumehood reload`. */
export async function reload(target: Target): Promise<void> {
  const { changed, needs_restart } = reloadSchema.parse(
    await callAsOperator(target, { method: "POST", path: ["admin", "reload"] }),
  );
  say(
    `Reloaded. ${changed.length > 0 ? `Changed: ${changed.join(", ")}.` : "No setting that a reload covers has changed."}`,
  );
  if (needs_restart.length > 0) say(`These keep their old values until a restart: ${needs_restart.join(", ")}.`);
}

/** `fumehood cancel`. */
export async function cancel(target: Target, id: string): Promise<void> {
  await callAsOperator(target, { method: "DELETE", path: ["runs", id] });
  say(`Cancelled ${id}.`);
}

/** `fumehood abort`. */
export async function abort(target: Target, id: string): Promise<void> {
  await callAsOperator(target, { method: "POST", path: ["sessions", id, "abort"] });
  say(`Aborted ${id}. Its files can still be read and rolled back.`);
}

/** `fumehood kill-switch`. Given no position, it reports the present one. */
export async function killSwitch(target: Target, wanted: boolean | undefined): Promise<void> {
  const path = ["admin", "kill-switch"];
  const change = wanted === undefined ? undefined : { engaged: wanted };
  const dir = target.settings.state_dir;
  try {
    const answer = await callAsOperator(target, { method: change ? "POST" : "GET", path, json: change });
    say(`The kill switch is ${positionOf(killSwitchSchema.parse(answer).engaged)}.`);
  } catch (error) {
    // A URL may name another host, of which this state directory says nothing.
    if (!(error instanceof NoService) || target.url !== undefined || !existsSync(dir)) throw error;
    const position = positionOf(await switchOnDisk(target.settings, wanted));
    say(`No service answered. The kill switch is ${position} on disk, for every process that uses ${dir}.`);
  }
}

async function switchOnDisk(settings: Settings, wanted: boolean | undefined): Promise<boolean> {
  const stored = openKillSwitch(settings.state_dir, () => {});
  stored.close();
  if (wanted === undefined) return stored.engaged();
  // The switch comes first: stopping must work even when the log does not.
  stored.set(wanted);
  const audit = openAuditLog(auditPlace(settings));
  if (!(await audit.write({ type: "kill_switch", caller: "local:operator", engaged: wanted }))) {
    say(`This change is not on record. ${audit.problem() ?? ""}`);
  }
  await audit.close();
  return wanted;
}

function positionOf(engaged: boolean): string {
  return engaged ? "engaged" : "released";
}
