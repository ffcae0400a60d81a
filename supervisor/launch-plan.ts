/** The interface that `bwrap` and `seatbelt` both implement: a sandbox's description in, a launch plan out. */

export interface Confinement {
  /** Host paths that may be read, each seen at its own path. */
  readOnly: string[];
  /** The host folder with the code that fumehood runs inside. */
  kit: string;
  /** The host folder with the program and its inputs. */
  directory: string;
  /** Inputs to show in the workspace, by name. */
  inputs: string[];
  diskBytes: number;
  command: string[];
  env: Record<string, string>;
}

export interface LaunchPlan {
  file: string;
  args: string[];
  /** What the launcher reads from descriptors 3, 4 and so on. */
  descriptors: Uint8Array[];
}

/** Where things are, as the program sees them. */
export interface Layout {
  workspace: string;
  /** The run's directory: the program's file, and `inputs`. */
  program: string;
  kit: string;
  home: string;
  tmp: string;
}
