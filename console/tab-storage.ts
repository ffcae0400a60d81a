/** What this tab remembers across a reload. Nothing is kept if the browser forbids storage or it is full. */
export const tabStorage = {
  get: (name: string) => attempt(() => sessionStorage.getItem(`fumehood.${name}`)),
  set: (name: string, value: string) => attempt(() => sessionStorage.setItem(`fumehood.${name}`, value)),
  remove: (name: string) => attempt(() => sessionStorage.removeItem(`fumehood.${name}`)),
  clear: () => attempt(() => sessionStorage.clear()),
};

function attempt<Value>(use: () => Value): Value | null {
  try {
    return use();
  } catch {
    return null;
  }
}
