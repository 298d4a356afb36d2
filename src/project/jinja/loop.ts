/** The `loop` variable of a for block. */
import { type Callable, equal, type HostObject, hostObject, Undefined, type Value } from "./values.js";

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
  return (at) =>
    hostObject(
      "loop",
      {
        index: BigInt(at + 1),
        index0: BigInt(at),
        revindex: BigInt(items.length - at),
        revindex0: BigInt(items.length - at - 1),
        first: at === 0,
        last: at === items.length - 1,
        length: BigInt(items.length),
        depth: BigInt(depth + 1),
        depth0: BigInt(depth),
        previtem: neighbour(at - 1),
        nextitem: neighbour(at + 1),
        cycle: (args) => args[at % args.length] ?? null,
        changed,
      },
      { items: () => items, call: recurse },
    );
}
