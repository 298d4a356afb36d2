/** Python's iterators, which `map`, `select` and `zip` give. One is true even if it is empty, and gives each item once. */
import { HostObject, iterate, repr, TemplateFault, type Value } from "./values.js";

/** The longest sequence that `range`, `*` or an endless iterator may make; Jinja's sandbox limits `range` so too. */
export const longestSequence = 100_000;

export class OneShot extends HostObject {
  readonly rest: IterableIterator<Value>;

  constructor(items: Iterable<Value>) {
    const source = items[Symbol.iterator]();
    // It has no `return`, so a loop that breaks off leaves the other items in place.
    const rest: IterableIterator<Value> = { next: () => source.next(), [Symbol.iterator]: () => rest };
    super({ type: "generator", isTrue: true, items: () => [...rest], text: () => repr([...rest]) });
    this.rest = rest;
  }
}

/** Its items, taking no more of an iterator than are asked for. */
export const lazily = (value: Value | undefined): Iterable<Value> =>
  value instanceof OneShot ? value.rest : iterate(value);

export function* endless(itemAt: (index: number) => Value): Generator<Value> {
  for (let index = 0; index < longestSequence; index++) yield itemAt(index);
  throw new TemplateFault(`An endless iterator was read past ${longestSequence} items.`, "Cut it with islice or zip.");
}
