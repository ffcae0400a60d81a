import type { Command } from "commander";

export function addControlCommands(_program: Command): void {}
