// The page changes by itself, and some buttons kill a run or allow code. Such a button has `data-acts`, and takes a
// click only if it was aimed at. The keyboard needs no such care: its focus moves with the button.

/** A person who is about to click needs this long to see that something has moved. */
const settleMs = 500;

const places = new WeakMap<Element, { place: string; since: number }>();

export function guardClicks(onMiss: (message: string) => void): void {
  let pointer = { x: -1, y: -1 };
  let aimedAt: Element | null = null;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function markUnsettled(): void {
    clearTimeout(timer);
    const buttons = [...document.querySelectorAll("[data-acts]")];
    const settled = buttons.map(isSettled);
    for (const [index, button] of buttons.entries()) button.setAttribute("aria-disabled", String(!settled[index]));
    if (settled.includes(false)) timer = setTimeout(markUnsettled, settleMs / 5);
  }

  new MutationObserver(() => requestAnimationFrame(markUnsettled)).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["hidden", "open"],
  });
  addEventListener("pointermove", ({ target, clientX: x, clientY: y }) => {
    const button = (target as Element).closest?.("[data-acts]") ?? null;
    // One that has slid under a resting pointer is not aimed at until the pointer has left it.
    if (button !== aimedAt) aimedAt = button && !holds(button, pointer) ? button : null;
    pointer = { x, y };
  });
  addEventListener(
    "click",
    (event) => {
      const button = (event.target as Element).closest("button");
      if (!button || event.detail === 0) return;
      const isTouch = (event as PointerEvent).pointerType === "touch";
      const isMissed = button.matches("[data-acts]") && !(isSettled(button) && (isTouch || button === aimedAt));
      // The second half of a double click would act on whatever the first has put there.
      if (!isMissed && event.detail === 1) return;
      event.stopPropagation();
      event.preventDefault();
      if (event.detail === 1) onMiss("That button had just moved, so nothing was done. Point at it again.");
    },
    { capture: true },
  );
}

function isSettled(button: Element): boolean {
  let { x, y } = button.getBoundingClientRect();
  // Scrolling is the person's own doing.
  for (let parent = button.parentElement; parent; parent = parent.parentElement)
    [x, y] = [x + parent.scrollLeft, y + parent.scrollTop];
  const place = `${Math.round(x / 4)} ${Math.round(y / 4)}`;
  if (places.get(button)?.place !== place) places.set(button, { place, since: performance.now() });
  return performance.now() - (places.get(button)?.since ?? 0) >= settleMs;
}

function holds(element: Element, { x, y }: { x: number; y: number }): boolean {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return x >= left && x <= right && y >= top && y <= bottom;
}
