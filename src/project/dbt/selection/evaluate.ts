/** The nodes that a selection comes to, with the tests that they bring along. */
import type { Criterion, Spec } from "./spec.js";

type Ids = ReadonlySet<string>;

export interface NodeGraph {
  parentsOf(id: string): readonly string[];
  childrenOf(id: string): readonly string[];
  typeOf(id: string): string | undefined;
  matching(criterion: Criterion): readonly string[];
}

/** `pending` also holds the tests that have some of their parents selected, and may yet get the others. */
interface Found {
  readonly chosen: Ids;
  readonly pending: Ids;
}

/** With `start` itself. */
function within(steps: number, start: Iterable<string>, next: (id: string) => readonly string[]): Set<string> {
  const depths = new Map([...start].map((id) => [id, 0]));
  for (const [id, depth] of depths) {
    if (depth < steps) for (const each of next(id)) if (!depths.has(each)) depths.set(each, depth + 1);
  }
  return new Set(depths.keys());
}

function byCriterion(graph: NodeGraph, criterion: Criterion): Found {
  const { parentsOf, childrenOf, typeOf } = graph;
  const { up, down, withChildrensParents, indirect } = criterion;
  const matches = graph.matching(criterion);
  const selected = new Set([
    ...within(up, matches, parentsOf),
    ...within(down, matches, childrenOf),
    ...(withChildrensParents ? within(Infinity, within(Infinity, matches, childrenOf), parentsOf) : []),
  ]);
  if (indirect === "empty") return { chosen: selected, pending: selected };
  const tests = [...selected].flatMap(childrenOf).filter((id) => typeOf(id) === "test" || typeOf(id) === "unit_test");
  const above = indirect === "buildable" ? within(Infinity, selected, parentsOf) : selected;
  const isThere = (id: string): boolean => above.has(id) || (indirect === "buildable" && typeOf(id) === "source");
  const taken = tests.filter((id) => indirect === "eager" || parentsOf(id).every(isThere));
  return { chosen: new Set([...selected, ...taken]), pending: new Set([...selected, ...tests]) };
}

function combined(kind: Spec["kind"], [first = new Set(), ...others]: readonly Ids[]): Ids {
  if (kind === "union") return new Set([first, ...others].flatMap((ids) => [...ids]));
  return new Set([...first].filter((id) => others.every((ids) => ids.has(id) === (kind === "intersection"))));
}

/** `unmatched` is told of each word of the command line that selects nothing. */
export function evaluate(graph: NodeGraph, whole: Spec, unmatched: (typed: string) => void): Ids {
  function find(spec: Spec): Found {
    if (spec.kind === "criterion") return byCriterion(graph, spec);
    const parts = spec.parts.map(find);
    const direct = combined(
      spec.kind,
      parts.map(({ chosen }) => chosen),
    );
    const pending = combined(
      spec.kind,
      parts.map((part) => part.pending),
    );
    const there = spec.indirect === "buildable" ? within(Infinity, direct, graph.parentsOf) : direct;
    const completed =
      spec.indirect === "cautious" || spec.indirect === "buildable"
        ? [...pending].filter((id) => graph.parentsOf(id).every((parent) => there.has(parent)))
        : [];
    const chosen = new Set([...direct, ...completed]);
    if (spec.typed !== undefined && chosen.size === 0) unmatched(spec.typed);
    return { chosen, pending: new Set([...pending, ...chosen]) };
  }
  return find(whole).chosen;
}
