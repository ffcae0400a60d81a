import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { bash, calls, says, scriptedModel } from "../../../agent/scripted-model.js";
import { listen } from "../../../clients/typescript/loopback.js";
import { startService } from "../../../support/index.js";
import { workplace } from "./support.js";

const ctrlC = "\x03";
const ctrlD = "\x04";
const sleeps = calls(["run_bash", { command: "sleep 120", limits: { timeout_ms: 120_000 } }]);

it("puts asks to the person, marks a destructive one, and takes nothing typed ahead as an answer", async () => {
  const model = await scriptedModel(
    bash("touch refused"),
    bash("touch allowed"),
    calls(["write_file", { path: "notes.txt", content: "" }]),
    says("Done."),
  );
  const here = workplace(model);
  writeFileSync(join(here.cwd, "notes.txt"), "precious");
  const terminal = here.onTerminal(["Go.", "--mode", "ask", "--input", "notes.txt"]);
  terminal.type("y\n");
  for (const [text, answer] of [
    ["Allow this run_bash call? [y/N]", "\n"],
    ["Allow this run_bash call? [y/N]", "y\n"],
    ["Allow this DESTRUCTIVE write_file call? [y/N]", "n\n"],
  ]) {
    await terminal.shows(text);
    terminal.type(answer);
  }
  expect(await terminal.exitCode()).toBe(0);
  expect(terminal.screen()).toMatch(/needs approval.*\r\n {2}\| .*touch refused/);
  expect(here.saved()).toEqual(["allowed", "notes.txt"]);
  expect(here.read("out/notes.txt")).toBe("precious");
});

it("lets no control sequence of the model's or a program's reach the terminal", async () => {
  const sequences = "\x1b[2J\x1b]0;title\x07\x9b31m\b\u202e\rX";
  const command = `echo '${sequences}'; touch '${sequences}'`;
  const model = await scriptedModel(calls([sequences, {}], ["run_bash", { command }]), says(`Done ${sequences}`));
  const terminal = workplace(model).onTerminal(["Go.", "--mode", "ask"]);
  await terminal.shows("[y/N]");
  terminal.type("y\n");
  expect(await terminal.exitCode()).toBe(0);
  expect(terminal.screen()).toContain("Done \\x1b[2J");
  expect(terminal.screen()).toContain("Saved out/\\x1b[2J");
  expect(terminal.screen().replaceAll("\r\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

it("at Ctrl-C kills a service's run, keeps the files if told to, and revokes the token", async () => {
  const service = await startService();
  onTestFinished(service.close);
  // A relay, to learn the token that the command never shows. Like some proxies, it hides a dropped connection.
  let token: string;
  const relay = await listen(async (response, { method, url, body }) => {
    const answer = await service.call(method, url, body || undefined);
    token ??= answer.body.token;
    response.writeHead(answer.status).end(typeof answer.body === "string" ? answer.body : JSON.stringify(answer.body));
  });
  const model = await scriptedModel(bash("touch made"), sleeps);
  const here = workplace(model);
  const terminal = here.onTerminal(["Go.", "--url", relay.url]);
  await terminal.shows("sleep 120");
  await expect.poll(() => service.engine.state().running).toBe(1);
  expect((await service.call("GET", "/tools", undefined, { key: token })).status).toBe(200);
  terminal.type(ctrlC);
  await terminal.shows("Roll the workspace back");
  await expect.poll(() => service.engine.state().running).toBe(0);
  terminal.type("n\n");
  expect(await terminal.exitCode()).toBe(130);
  expect(model.requests).toHaveLength(2);
  expect(here.saved()).toEqual(["made"]);
  expect((await service.call("GET", "/tools", undefined, { key: token })).status).toBe(401);
  expect(here.audit().map(({ type }) => type)).toContain("agent_abort");
});

it("at Ctrl-C rolls back the interrupted message's work, and keeps that of earlier ones", async () => {
  const model = await scriptedModel(bash("echo 1 > first"), says("One."), bash("echo 2 > first; touch second"), sleeps);
  const here = workplace(model);
  const terminal = here.onTerminal([]);
  await terminal.shows("Type a task");
  await terminal.shows("> ");
  terminal.type("Begin.\r");
  await terminal.shows("Saved out/first");
  await terminal.shows("> ");
  terminal.type("Go on.\r");
  await terminal.shows("sleep 120");
  terminal.type(ctrlC);
  await terminal.shows("Roll the workspace back");
  terminal.type("y\r");
  expect(await terminal.exitCode()).toBe(130);
  expect(terminal.screen()).toContain("Rolled back");
  expect(here.saved()).toEqual(["first"]);
  expect(here.read("out/first")).toBe("1\n");
});

it("at Ctrl-C during an ask runs nothing, and at Ctrl-D keeps the workspace", async () => {
  const here = workplace(await scriptedModel(bash("touch made")));
  const terminal = here.onTerminal(["Go.", "--mode", "ask"]);
  await terminal.shows("Allow this");
  terminal.type(ctrlC);
  await terminal.shows("Roll the workspace back");
  terminal.type(ctrlD);
  expect(await terminal.exitCode()).toBe(130);
  expect(terminal.screen()).toContain("The workspace is kept");
  expect(here.saved()).toEqual([]);
});

it("saves the files and ends the session when its terminal is closed", async () => {
  const here = workplace(await scriptedModel(bash("touch made"), sleeps));
  const terminal = here.onTerminal(["Go."]);
  await terminal.shows("sleep 120");
  await terminal.hangUp();
  await expect.poll(here.auditText).toMatch(/"type":"session_end/);
  expect(here.saved()).toEqual(["made"]);
});
