import { layout } from "../../bwrap/layout.js";
import type { BwrapHost } from "../../bwrap/plan.js";
import type { Layout } from "../../supervisor/launch-plan.js";
import { findBubblewrap } from "./bubblewrap.js";

/** What the service needs to know about this operating system's sandbox. */
export interface Platform {
  backend: "bwrap" | "seatbelt";
  /** Where a program sees things, given the host paths of its run's directory and of the kit. */
  layoutOf(directory: string, kit: string): Layout;
  /** The backend's part of the supervisor's configuration. Throws what is missing. */
  findTools(sandboxUid: number | null): Promise<{ bwrap: BwrapHost | null }>;
}

export function platformOf(name: NodeJS.Platform): Platform {
  return {
    backend: "bwrap",
    layoutOf: () => layout,
    async findTools(sandboxUid) {
      if (name !== "linux") throw new Error(`fumehood has no sandbox for ${name}`);
      return { bwrap: await findBubblewrap(sandboxUid) };
    },
  };
}
