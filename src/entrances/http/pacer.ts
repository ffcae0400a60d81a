/**
 * Node accepts one connection in each turn of its event loop. If a turn handled every request that is ready, an
 * overload would make turns long, and new connections (a health check's too) would wait for seconds. So each turn
 * starts at most one request.
 */
export function createPacer(): (start: () => void) => void {
  const waiting: (() => void)[] = [];
  let turnIsTaken = false;

  function takeTurn(start: (() => void) | undefined): void {
    turnIsTaken = start !== undefined;
    if (!start) return;
    setImmediate(() => takeTurn(waiting.shift()));
    start();
  }

  return (start) => (turnIsTaken ? void waiting.push(start) : takeTurn(start));
}
