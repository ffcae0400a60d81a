import type { ConsoleStart, Overview } from "#service/src/contract/console.js";
import type { Limits } from "#service/src/contract/limits.js";
import type { ProfileInfo } from "#service/src/contract/profile.js";
import { byId, el, icon, setText } from "./dom.js";
import { bytes, duration } from "./format.js";

const mebibytes = (count: number) => bytes(count * 1024 ** 2);

const limitRows: Record<keyof Limits, [label: string, format: (value: number) => string]> = {
  timeout_ms: ["Wall time", duration],
  cpu_ms: ["CPU time", duration],
  memory_mb: ["Memory", mebibytes],
  stack_mb: ["Stack", mebibytes],
  processes: ["Processes", String],
  disk_mb: ["Disk", mebibytes],
  output_bytes: ["Output kept", bytes],
  artifact_bytes: ["Artifacts", bytes],
};

/** What this host enforces, and the limits of the profile that the playground has chosen. */
export function createHost({ version }: ConsoleStart) {
  setText(byId("version"), `fumehood ${version}`);
  let shown = "";
  return {
    show({ defences }: Overview): void {
      if (shown === JSON.stringify(defences)) return;
      shown = JSON.stringify(defences);
      byId("defences").replaceChildren(
        ...defences.map(({ name, detail, full }) =>
          el(
            "li",
            { "data-tone": full ? "good" : "warn" },
            icon(full ? "check" : "alert"),
            el("strong", {}, name),
            el("span", {}, detail),
          ),
        ),
      );
    },
    showLimits({ name, limits, ceilings, packages }: ProfileInfo): void {
      setText(byId("limits-profile"), name);
      byId("limit-rows").replaceChildren(
        ...(Object.keys(limitRows) as (keyof Limits)[]).map((key) => {
          const [label, format] = limitRows[key];
          const cell = (value: number | null) => el("td", { class: "number" }, value === null ? "–" : format(value));
          return el("tr", {}, el("th", { scope: "row" }, label), cell(limits[key]), cell(ceilings[key]));
        }),
      );
      const installed = Object.entries(packages);
      byId("packages").hidden = installed.length === 0;
      setText(byId("package-count"), `Packages (${installed.length})`);
      byId("package-list").replaceChildren(...installed.map((entry) => el("li", {}, entry.join(" "))));
    },
  };
}
