import { statfsSync } from "node:fs";
import { layout, writableFolders } from "../../bwrap/layout.js";
import type { JobLimits } from "../protocol.js";
import type { Usage } from "../sandbox.js";

/** A tmpfs bounds bytes but, under bubblewrap, not files; those are counted here. */
export function measureDisk(
  init: number,
  limits: JobLimits,
): Pick<Usage, "disk" | "workspaceEmpty"> & { fileBytes: number } {
  let disk: Usage["disk"] = "free";
  let fileBytes = 0;
  let workspaceEmpty = false;
  for (const folder of writableFolders) {
    const { bsize, blocks, bfree, files, ffree } = statfsSync(`/proc/${init}/root${folder}`);
    const bytes = (blocks - bfree) * bsize;
    fileBytes += bytes;
    if (folder === layout.workspace) workspaceEmpty = files - ffree === 1;
    if (bytes > limits.diskBytes || files - ffree > limits.files) disk = "over";
    else if (bfree === 0 && disk === "free") disk = "full";
  }
  return { disk, fileBytes, workspaceEmpty };
}
