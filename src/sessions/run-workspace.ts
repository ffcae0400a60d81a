/** Writable files that a run starts with. An input of the same name hides one for that run, and leaves it as it was. */
export interface Workspace {
  files: { name: string; path: string; size: number; sha256: string; executable: boolean }[];
  folders: string[];
  /** Called once every process is dead, with all that the workspace then holds. Not called if that is unknown. */
  keep(snapshot: Snapshot): Promise<void>;
}

export interface Snapshot {
  /** Regular files. `path` is readable only during `keep`; a size may be a sparse file's, so bound it first. */
  files: { name: string; path: string; size: number; executable: boolean; changed: boolean }[];
  folders: string[];
  /** False when the workspace held more entries than the collector walks. */
  complete: boolean;
}
