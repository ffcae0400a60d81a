import type { Overview } from "#service/src/contract/console.js";
import type { ProfileInfo } from "#service/src/contract/profile.js";
import { byId, el, icon, setText } from "./dom.js";
import { formatLimit, labelOf, limitNames } from "./limits.js";

/** What this host enforces, and the limits of the profile that the playground has chosen. */
export function createHost() {
  let shown = "";
  return {
    show({ defences, version }: Overview): void {
      setText(byId("version"), `fumehood ${version}`);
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
        ...limitNames.map((key) => {
          const cell = (value: number | null) => el("td", { class: "number" }, formatLimit(key, value));
          return el("tr", {}, el("th", { scope: "row" }, labelOf(key)), cell(limits[key]), cell(ceilings[key]));
        }),
      );
      const installed = Object.entries(packages);
      byId("packages").hidden = installed.length === 0;
      setText(byId("package-count"), `Packages (${installed.length})`);
      byId("package-list").replaceChildren(...installed.map((entry) => el("li", {}, entry.join(" "))));
    },
  };
}
