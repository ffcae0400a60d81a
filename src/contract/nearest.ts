/** The known name that a mistaken one most likely meant. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const wanted = fold(word.slice(0, 64));
  const scored = known.map((name) => {
    const candidate = fold(name);
    const related = wanted.length > 2 && (candidate.includes(wanted) || wanted.includes(candidate));
    return { name, score: editDistance(wanted, candidate) / (related ? 4 : 1) };
  });
  return scored.sort((a, b) => a.score - b.score)[0]?.name;
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const replace = (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      row.push(Math.min(replace, (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
    above = row;
  }
  return above[b.length] ?? 0;
}
