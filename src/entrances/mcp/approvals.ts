import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { Approval } from "../../contract/admin.js";
import { visible } from "../../contract/visible.js";
import type { Engine } from "../../run/engine.js";

const hostUser = { id: "mcp-host", operator: true };

/**
 * With no server there is no operator's route, so the gate's questions go to the host's user, by elicitation. A host
 * that cannot ask gets a denial at once. Returns a function that stops this.
 */
export function askThroughHost(engine: Engine, server: Server): () => void {
  return engine.observe(async (event) => {
    if (event.type !== "approval") return;
    const allowed = await ask(server, event.approval, engine.settings.approval_timeout_ms).catch(() => {
      engine.log.warn("a call needed approval, and the MCP host did not ask its user; see --mode");
      return false;
    });
    // The call may have timed out or been cancelled meanwhile.
    await engine.admin.answer(event.approval.id, allowed ? "allow" : "deny", { caller: hostUser }).catch(() => {});
  });
}

async function ask(server: Server, approval: Approval, timeout: number): Promise<boolean> {
  const { action, reason, destructive, detail } = approval;
  const message = `Allow this ${destructive ? "DESTRUCTIVE " : ""}${action} call? ${visible(reason)}\n\n${visible(detail)}`;
  const answer = await server.elicitInput(
    { message, requestedSchema: { type: "object", properties: {} } },
    { timeout },
  );
  return answer.action === "accept";
}
