/** The part of Python's `itertools` that dbt gives. */
import {
  call,
  endless,
  fn,
  type HostObject,
  hostObject,
  isAbsent,
  iterate,
  lazily,
  longestSequence,
  numberArgument,
  OneShot,
  operate,
  TemplateFault,
  truthy,
  tuple,
  type Value,
} from "../../jinja/index.js";

type Items = readonly Value[];

const tuples = (rows: readonly Items[]): Value => new OneShot(rows.map((row) => tuple([...row])));

function bounded<T>(rows: T[]): T[] {
  if (rows.length <= longestSequence * 10) return rows;
  throw new TemplateFault(`This makes more than ${longestSequence * 10} combinations.`, "Combine fewer items.");
}

/** The ways to pick `size` items. `left` gives those that remain after the pick of the one at `at`. */
const picks = (items: Items, size: number, left: (items: Items, at: number) => Items): Items[] =>
  size <= 0
    ? [[]]
    : bounded(items.flatMap((item, at) => picks(left(items, at), size - 1, left).map((rest) => [item, ...rest])));

const picking = (left: (items: Items, at: number) => Items): Value =>
  fn(["iterable", "r"], (given, size) => {
    const items = iterate(given);
    return tuples(picks(items, numberArgument(size, items.length), left));
  });

function* sliced(items: Iterable<Value>, start: number, stop: number, step: number): Generator<Value> {
  let at = 0;
  for (const item of stop > 0 ? items : []) {
    if (at >= start && (at - start) % step === 0) yield item;
    if (++at >= stop) return;
  }
}

/** Up to the end of the shortest. */
export function zipped(lists: Items): OneShot {
  const sources = lists.map((list) => lazily(list)[Symbol.iterator]());
  function* rows(): Generator<Value> {
    while (sources.length > 0) {
      const steps = sources.map((source) => source.next());
      if (steps.some(({ done }) => done)) return;
      yield tuple(steps.map(({ value }) => value));
    }
  }
  return new OneShot(rows());
}

export const itertoolsModule: HostObject = hostObject("module", {
  count: fn(
    ["start", "step"],
    (start = 0n, step = 1n) => new OneShot(endless((at) => operate("+", start, operate("*", step, BigInt(at))))),
  ),
  cycle: fn(["iterable"], (given) => {
    const items = iterate(given);
    return new OneShot(items.length > 0 ? endless((at) => items[at % items.length] ?? null) : []);
  }),
  repeat: fn(["object", "times"], (item = null, times) => {
    const all = endless(() => item);
    return new OneShot(sliced(all, 0, numberArgument(times, Infinity), 1));
  }),
  accumulate: fn(["iterable", "func", "initial"], (items, combine, initial) => {
    const totals: Value[] = isAbsent(initial) ? [] : [initial];
    const next = (total: Value, item: Value): Value =>
      isAbsent(combine) ? operate("+", total, item) : call(combine, [total, item]);
    for (const item of iterate(items)) totals.push(totals.length > 0 ? next(totals.at(-1) ?? null, item) : item);
    return new OneShot(totals);
  }),
  chain: (lists) => new OneShot(lists.flatMap((list) => iterate(list))),
  compress: fn(
    ["data", "selectors"],
    (items = null, selectors = null) =>
      new OneShot(
        iterate(zipped([items, selectors]))
          .map(iterate)
          .flatMap(([item = null, keep]) => (truthy(keep) ? [item] : [])),
      ),
  ),
  islice([items, ...bounds]) {
    const [start, stop, step] = bounds.length === 1 ? [null, ...bounds] : bounds;
    return new OneShot(
      sliced(lazily(items), numberArgument(start, 0), numberArgument(stop, Infinity), numberArgument(step, 1)),
    );
  },
  starmap: fn(
    ["function", "iterable"],
    (work = null, rows) => new OneShot(iterate(rows).map((row) => call(work, iterate(row)))),
  ),
  tee: fn(["iterable", "n"], (given, count) => {
    const items = iterate(given);
    return tuple(Array.from({ length: numberArgument(count, 2) }, () => new OneShot(items)));
  }),
  zip_longest(lists, keywords) {
    const columns = lists.map(iterate);
    const length = Math.max(0, ...columns.map((column) => column.length));
    const cell = (column: Items, at: number): Value =>
      (at < column.length ? column[at] : keywords.get("fillvalue")) ?? null;
    return tuples(Array.from({ length }, (_, at) => columns.map((column) => cell(column, at))));
  },
  product(lists, keywords) {
    const factors = lists.map(iterate);
    const all = Array.from({ length: numberArgument(keywords.get("repeat"), 1) }, () => factors).flat();
    return tuples(
      all.reduce<Items[]>((rows, items) => bounded(rows.flatMap((row) => items.map((item) => [...row, item]))), [[]]),
    );
  },
  permutations: picking((items, at) => items.toSpliced(at, 1)),
  combinations: picking((items, at) => items.slice(at + 1)),
  combinations_with_replacement: picking((items, at) => items.slice(at)),
});
