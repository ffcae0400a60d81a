import { execa } from "execa";

/** The bin, the supervisor and the console run from `dist`, so it must match the source. Types are the build's to check. */
export async function setup(): Promise<void> {
  await Promise.all(
    [".", "console"].map((project) => execa("tsc", ["-p", project, "--noCheck"], { preferLocal: true })),
  );
}
