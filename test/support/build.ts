import { execa } from "execa";

/** The bin and the supervisor run from `dist`, so it must match the source. Types are the build's to check. */
export async function setup(): Promise<void> {
  await execa("tsc", ["-p", ".", "--noCheck"], { preferLocal: true });
}
