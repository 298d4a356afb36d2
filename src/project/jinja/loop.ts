/** The `loop` variable of a for block. */
import { type Callable, equal, HostObject, own, Undefined, type Value } from "./values.js";

/** Gives it for each position. `recurse` runs the block over other items, if it is marked recursive. */
export function loopOver(
  items: readonly Value[],
  depth: number,
  recurse: Callable | undefined,
): (at: number) => HostObject {
  const neighbour = (index: number): Value =>
    index in items ? (items[index] ?? null) : new Undefined("The neighbouring item");
  let seen: Value[] | undefined;
  const changed: Callable = (args) => {
    const before = seen;
    seen = [...args];
    return !before || !equal(before, seen);
  };
  const attributes: Readonly<Record<string, (at: number) => Value>> = {
    index: (at) => BigInt(at + 1),
    index0: (at) => BigInt(at),
    revindex: (at) => BigInt(items.length - at),
    revindex0: (at) => BigInt(items.length - at - 1),
    first: (at) => at === 0,
    last: (at) => at >= items.length - 1,
    length: () => BigInt(items.length),
    depth: () => BigInt(depth + 1),
    depth0: () => BigInt(depth),
    previtem: (at) => neighbour(at - 1),
    nextitem: (at) => neighbour(at + 1),
    cycle: (at) => (args) => args[at % args.length] ?? null,
    changed: () => changed,
  };
  return (at) =>
    new HostObject({
      type: "loop",
      attribute: (name) => own(attributes, name)?.(at),
      items: () => items,
      call: recurse,
    });
}
