import { type Client, createClient, createFumehood } from "../../src/index.js";
import { startService } from "./service.js";
import { makeDir, removeDir } from "./temp.js";

export type OpenClient = Client & { close(): Promise<void> };

export async function overHttp(settings: Parameters<typeof startService>[0] = {}): Promise<OpenClient> {
  const service = await startService(settings);
  return { ...createClient({ url: service.url, key: service.settings.api_keys[0] }), close: service.close };
}

export async function embedded(): Promise<OpenClient> {
  const state_dir = makeDir();
  const fumehood = await createFumehood({ state_dir, preload: [] });
  return { ...fumehood, close: () => fumehood.close().then(() => removeDir(state_dir)) };
}
