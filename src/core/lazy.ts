/** Computes each key's value once. A failure is not kept, since what caused it may be built by the next call. */
export function memoized<Key, Value>(compute: (key: Key) => Promise<Value>): (key: Key) => Promise<Value> {
  const known = new Map<Key, Promise<Value>>();
  return (key) => {
    // Starting on a fresh stack lets a chain of thousands of models ask for one another.
    const value = known.get(key) ?? Promise.resolve(key).then(compute);
    if (!known.has(key)) value.catch(() => known.delete(key));
    known.set(key, value);
    return value;
  };
}

export function lazy<Value>(compute: () => Promise<Value>): () => Promise<Value> {
  const get = memoized(compute);
  return () => get(undefined);
}
