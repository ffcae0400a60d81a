import type { Profile } from "./types.js";

let replacements = 0;

/** Every profile that a sandbox may have. */
export function withCompilers(profiles: ReadonlyMap<string, Profile>): Profile[] {
  return [...profiles.values()].flatMap((profile) =>
    profile.compiler ? [profile, profile.compiler.profile] : [profile],
  );
}

/** Changes the map in place. A profile whose sandboxes would be the same keeps its runtime, and so its templates. */
export function replaceProfiles(profiles: Map<string, Profile>, next: ReadonlyMap<string, Profile>): void {
  const earlier = new Map(withCompilers(profiles).map((profile) => [profile.name, profile]));
  replacements += 1;
  for (const profile of withCompilers(next)) {
    const old = earlier.get(profile.name);
    profile.runtime = old && sandboxOf(old) === sandboxOf(profile) ? old.runtime : `${profile.name}#${replacements}`;
  }
  profiles.clear();
  for (const [name, profile] of next) profiles.set(name, profile);
}

function sandboxOf({ executable, args, readOnly, nodeModules, env, backend, warm, traits }: Profile): string {
  return JSON.stringify([executable, args, readOnly, nodeModules, env, backend, warm, traits]);
}
