import type { Overview } from "#service/src/contract/console.js";
import type { Api } from "./api.js";
import { messageOf } from "./format.js";
import { isWrongKey } from "./sign-in.js";

const visibleMs = 1000;
const hiddenMs = 5000;

/** Polls the host's overview for as long as the page lives. Returns a function that asks again at once. */
export function watchOverview(api: Api, show: (overview: Overview) => void, fail: (why: string) => void): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let latest = 0;

  async function refresh(): Promise<void> {
    clearTimeout(timer);
    const turn = ++latest;
    try {
      const overview = await api.get<Overview>("admin/console/overview");
      if (turn === latest) show(overview);
    } catch (error) {
      // A reload drops all that the page knew about the host, and ends at the sign-in form.
      if (isWrongKey(error)) return location.reload();
      if (turn === latest) fail(messageOf(error));
    }
    if (turn === latest) timer = setTimeout(refresh, document.hidden ? hiddenMs : visibleMs);
  }

  document.addEventListener("visibilitychange", refresh);
  void refresh();
  return refresh;
}
