const AT_ONCE = 16;

/** Works on several items at once. After a failure it starts no more, and waits for those that are under way. */
export async function severalAtOnce<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const [results, errors]: [R[], unknown[]] = [[], []];
  const waiting = items.entries();
  async function worker(): Promise<void> {
    for (const [at, item] of waiting) {
      if (errors.length > 0) return;
      results[at] = await work(item);
    }
  }
  await Promise.all(items.slice(0, AT_ONCE).map(() => worker().catch((error: unknown) => errors.push(error))));
  if (errors.length > 0) throw errors[0];
  return results;
}
