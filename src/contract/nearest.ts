import { distance } from "fastest-levenshtein";

/** The known name that a mistaken one most likely meant. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const wanted = fold(word.slice(0, 64));
  const scored = known.map((name) => {
    const candidate = fold(name);
    const related = wanted.length > 2 && (candidate.includes(wanted) || wanted.includes(candidate));
    return { name, score: distance(wanted, candidate) / (related ? 4 : 1) };
  });
  return scored.sort((a, b) => a.score - b.score)[0]?.name;
}

function fold(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}
