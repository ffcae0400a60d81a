import type { RunEvent, RunResult } from "#service/src/contract/result.js";
import { showArtifacts } from "./artifacts.js";
import { setBadge } from "./badge.js";
import { byId, el, setText } from "./dom.js";
import { bytes, duration } from "./format.js";

/** The playground's right half: the streams as they come, then the result. */
export function createOutput() {
  const pane = byId("output");
  const streams = byId("streams");
  const badge = byId("run-status");
  let streamed = { stdout: "", stderr: "" };
  let scrollPending = false;

  function write(stream: "stdout" | "stderr", text: string): void {
    if (!text) return;
    followEnd();
    const last = streams.lastElementChild;
    if (last?.className === stream) last.append(text);
    else streams.append(el("span", { class: stream }, text));
  }

  /** Scrolls with the output, once a frame, unless the reader has scrolled up. */
  function followEnd(): void {
    if (scrollPending) return;
    scrollPending = true;
    const atEnd = streams.scrollHeight - streams.scrollTop - streams.clientHeight < 24;
    requestAnimationFrame(() => {
      scrollPending = false;
      if (atEnd) streams.scrollTop = streams.scrollHeight;
    });
  }

  function say(message: string | null): void {
    setText(byId("run-message"), message ?? "");
    byId("run-message").dataset.tone = badge.dataset.tone;
  }

  return {
    begin(): void {
      streamed = { stdout: "", stderr: "" };
      byId("no-output").hidden = true;
      for (const part of pane.querySelectorAll("[data-result]")) part.replaceChildren();
      setBadge(badge, "pending");
    },
    add(event: RunEvent): void {
      if (event.type === "started") {
        setBadge(badge, "running");
        setText(byId("run-id"), event.id);
        return;
      }
      if (!("text" in event)) return;
      streamed[event.type] += event.text;
      write(event.type, event.text);
    },
    finish(result: RunResult): void {
      // The live copy keeps the two streams in order, but only the result has a long output's tail.
      if (streamed.stdout !== result.stdout || streamed.stderr !== result.stderr) {
        streams.replaceChildren();
        write("stdout", result.stdout);
        write("stderr", result.stderr);
      }
      setBadge(badge, result.status);
      setText(byId("run-id"), result.id);
      setText(byId("run-value"), result.result ?? "");
      say(result.message ?? (isSilent(result) ? "The program printed nothing and made no files." : null));
      showArtifacts(byId("artifacts"), result);
      byId("usage").replaceChildren(
        ...figures(result).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
      );
    },
    fail(stage: "refused" | "failed" | "cancelled", message: string): void {
      setBadge(badge, stage);
      say(message);
    },
  };
}

function isSilent({ stdout, stderr, result, artifacts, skipped_artifacts }: RunResult): boolean {
  return !stdout && !stderr && !result && artifacts.length + skipped_artifacts.length === 0;
}

function figures({ usage, isolation, exit_code, signal }: RunResult): [string, string][] {
  const measured = (value: number | null, format: (value: number) => string) => (value === null ? "–" : format(value));
  return [
    ["Exit", signal ?? measured(exit_code, String)],
    ["Wall", measured(usage.wall_ms, duration)],
    ["CPU", measured(usage.cpu_ms, duration)],
    ["Memory", measured(usage.peak_memory_bytes, bytes)],
    ["Start", isolation.warm ? "warm" : "cold"],
  ];
}
