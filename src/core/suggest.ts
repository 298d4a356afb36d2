function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** "Did you mean x? " for the nearest candidate, or nothing when none is near. Put it before a help text. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const wanted = name.toLowerCase().slice(0, 200);
  const [nearest] = [...candidates]
    .map((candidate) => {
      const known = candidate.toLowerCase();
      return { candidate, distance: known.endsWith(`.${wanted}`) ? 0 : editDistance(wanted, known) };
    })
    .filter(({ distance }) => distance <= Math.max(2, wanted.length / 4))
    .sort((a, b) => a.distance - b.distance);
  return nearest ? `Did you mean ${nearest.candidate}? ` : "";
}
