import type { Command } from "commander";

export function addConformanceCommands(_program: Command): void {}
