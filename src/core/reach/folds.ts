/** What is known of the result of an aggregate or window function that picks one of its argument's values. */
import type { Aggregate, Expr, WindowCall } from "../ir/nodes.js";
import { isTemporal } from "../types.js";
import { holds, type Term } from "./conditions.js";
import { isClosed, notAfter, stack } from "./distance.js";
import {
  all,
  always,
  any,
  type Formula,
  gap,
  isNull,
  isTime,
  joinClauses,
  notNull,
  type Proof,
  pathsNear,
  readingOf,
  timesIn,
  type Variable,
  when,
} from "./formula.js";
import { isNeighbour, seesCurrentRow, sightOf } from "./frames.js";
import { around } from "./summary.js";
import type { Terms } from "./terms.js";

const picks = new Set(
  [
    "min max first last any_value arbitrary mode arg_min arg_max argmin argmax min_by max_by arg_min_null arg_max_null",
    "lag lead first_value last_value nth_value",
  ].flatMap((names) => names.split(" ")),
);

/** The rows that are folded. */
export interface Folded {
  readonly terms: Terms;
  readonly facts: Formula;
  /** What the picked row shares with the row of the result. */
  readonly shared: readonly Term[];
  /** The variables of `terms` describe one of these rows, wherever the result is used. */
  readonly includesOwnRow: boolean;
}

export const stackProofs = (a: Proof, b: Proof): Proof => ({
  ...stack(a, b),
  upClauses: joinClauses(a.upClauses, b.upClauses),
  downClauses: joinClauses(a.downClauses, b.downClauses),
});

const reverseProof = ({ up, down, upClauses, downClauses }: Proof): Proof => ({
  up: down,
  down: up,
  upClauses: downClauses,
  downClauses: upClauses,
});

function pickedFacts(fold: Aggregate | WindowCall, value: Term, result: Variable, rows: Folded): Formula {
  const { terms, shared } = rows;
  const sight = fold.kind === "window" ? sightOf(fold) : undefined;
  const order = sight && terms.of(sight.time);
  const keys = order ? [...shared, order] : shared;
  const picked = all(rows.facts, holds(terms, fold.filter), value.facts, ...keys.map((key) => key.facts));
  const times = timesIn(picked);
  if (!times.has(value.variable)) return notNull(result);
  /** What holds of the picked value, or of a reading of it, holds of the result. */
  function factsBy(steps: readonly string[]): Formula {
    const [own, source] = [steps.reduce(readingOf, result), steps.reduce(readingOf, value.variable)];
    const solution = around(picked, source);
    if (!solution) return isNull(result);
    const links = keys.map((key, index) => {
      const known = solution(key.variable);
      const frame = index === shared.length ? sight?.band : undefined;
      const band = frame ? stackProofs(reverseProof(known), frame) : reverseProof(known);
      const isPresent = known.isNull === false && (!frame || isClosed(frame));
      return all(key.facts, gap(own, key.variable, band), isPresent ? notNull(key.variable) : always);
    });
    return all(notNull(result), isTime(own, solution(source).starts), ...links);
  }
  return all(...[[], ...pathsNear(value.variable, times)].map(factsBy));
}

function extremeFacts({ name, filter, type }: Aggregate | WindowCall, value: Term, result: Variable): Formula {
  if ((name !== "min" && name !== "max") || filter || !isTemporal(type)) return always;
  const order = name === "min" ? gap(result, value.variable, notAfter) : gap(value.variable, result, notAfter);
  return all(value.facts, order, when([value.variable], notNull(result)));
}

export function foldFacts(fold: Aggregate | WindowCall, result: Variable, rows: Folded): Formula {
  const [argument, , fallback] = fold.args;
  const isSameKind = (expr: Expr): boolean => expr.type.kind === fold.type.kind;
  if (!picks.has(fold.name) || !argument || !isSameKind(argument)) return always;
  if (!rows.terms.mayBeTime(fold.type)) return always;
  const value = rows.terms.of(argument);
  const sources = [pickedFacts(fold, value, result, rows)];
  if (fold.kind === "window" && isNeighbour(fold) && fallback && fallback.type.kind !== "NULL") {
    sources.push(isSameKind(fallback) ? rows.terms.is(result, fallback) : always);
  }
  const seesOwnRow = rows.includesOwnRow && (fold.kind === "aggregate" || seesCurrentRow(fold));
  return all(when([result], any(...sources)), seesOwnRow ? extremeFacts(fold, value, result) : always);
}
