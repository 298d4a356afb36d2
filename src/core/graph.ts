/** Which models, seeds and sources read which. A model that reads itself has no edge to itself. */
export interface Graph {
  /** Every name comes after all that it reads. */
  readonly order: readonly string[];
  inputsOf(name: string): readonly string[];
  readersOf(name: string): readonly string[];
}

/** Follows unplaced inputs until one repeats; each has one, or it would have been placed. */
function cycleAmong(inputs: ReadonlyMap<string, readonly string[]>, placed: ReadonlySet<string>): string[] {
  const path = new Set<string>();
  let name = [...inputs.keys()].find((each) => !placed.has(each));
  for (; name !== undefined && !path.has(name); name = inputs.get(name)?.find((input) => !placed.has(input))) {
    path.add(name);
  }
  const names = [...path];
  return names.slice(names.indexOf(name ?? ""));
}

/** In a cycle, each name reads the next, and the last reads the first. */
export function graphOf(inputs: ReadonlyMap<string, readonly string[]>): Graph | { readonly cycle: readonly string[] } {
  const names = [...inputs.keys()].sort();
  const readers = new Map(names.map((name): [string, string[]] => [name, []]));
  for (const name of names) for (const input of inputs.get(name) ?? []) readers.get(input)?.push(name);

  const waiting = new Map(names.map((name) => [name, inputs.get(name)?.length ?? 0]));
  const order = names.filter((name) => waiting.get(name) === 0);
  for (const name of order) {
    for (const reader of readers.get(name) ?? []) {
      const left = (waiting.get(reader) ?? 0) - 1;
      waiting.set(reader, left);
      if (left === 0) order.push(reader);
    }
  }
  if (order.length < names.length) return { cycle: cycleAmong(inputs, new Set(order)) };
  return { order, inputsOf: (name) => inputs.get(name) ?? [], readersOf: (name) => readers.get(name) ?? [] };
}

/** These and all that `next` leads to, nearest first. */
export function closure<T>(names: Iterable<T>, next: (name: T) => readonly T[]): Set<T> {
  const found = new Set(names);
  for (const name of found) for (const each of next(name)) found.add(each);
  return found;
}

/** The names themselves and all that they read, at any depth. */
export const ancestors = (graph: Graph, names: Iterable<string>): Set<string> => closure(names, graph.inputsOf);

/** The names themselves and all that read them, at any depth. */
export const descendants = (graph: Graph, names: Iterable<string>): Set<string> => closure(names, graph.readersOf);
