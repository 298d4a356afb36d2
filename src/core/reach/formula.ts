/**
 * What is known of a row. A variable is the value of an expression: NULL, or a time. Text counts as the time that it
 * spells, and any other value as some time of its own, so that equal values are always equal times.
 */
import type { Span } from "../diagnostic.js";
import type { Clause } from "./clause.js";
import { allGrains, type Band, exactly, type Grains, saysAnything } from "./distance.js";

/** Text is a reading of another variable: see `readings.ts`. It is NULL exactly when that one is. */
export type Variable = number | string;

export const readingOf = (value: Variable, name: string): Variable => `${value}|${name}`;

/** The variable that is no reading, from which this one is read. */
export const rootOf = (variable: Variable): number =>
  typeof variable === "number" ? variable : Number.parseInt(variable, 10);

/** The names of the readings that lead from one variable to another, if any do. */
export const stepsBetween = (value: Variable, reading: Variable): string[] | undefined =>
  typeof reading === "string" && reading.startsWith(`${value}|`)
    ? reading.slice(`${value}|`.length).split("|")
    : undefined;

/** A band with the clauses behind each of its ends. */
export interface Proof extends Band {
  readonly upClauses: readonly Clause[];
  readonly downClauses: readonly Clause[];
}

/** Unless either is NULL, `x` lies in this band around `y`. */
export interface Gap extends Proof {
  readonly kind: "gap";
  readonly x: Variable;
  readonly y: Variable;
  /** The grains at whose start `x` lies whenever `y` does. */
  readonly keeps: Grains;
  /** It only says that two values of any type are equal. */
  readonly equality: boolean;
}

export interface Guarded {
  readonly kind: "when";
  /** None of these is NULL. */
  readonly known: readonly Variable[];
  readonly holds: Formula;
}

export interface Choice {
  readonly kind: "any";
  readonly parts: readonly Formula[];
}

export type Formula =
  | Gap
  | Guarded
  | Choice
  | { readonly kind: "all"; readonly parts: readonly Formula[] }
  | { readonly kind: "null" | "not-null"; readonly x: Variable }
  /** `x` is a time; unless it is NULL, it lies at the start of these grains. */
  | { readonly kind: "time"; readonly x: Variable; readonly starts: Grains }
  /** Unless it is NULL, `x` lies in this band around the origin. */
  | { readonly kind: "within"; readonly x: Variable; readonly band: Proof };

export const always: Formula = { kind: "all", parts: [] };
export const never: Formula = { kind: "any", parts: [] };

export function all(...operands: readonly Formula[]): Formula {
  const parts = operands.filter((part) => part !== always);
  if (parts.includes(never)) return never;
  return parts.length > 1 ? { kind: "all", parts } : (parts[0] ?? always);
}

export function any(...operands: readonly Formula[]): Formula {
  const parts = operands.filter((part) => part !== never);
  if (parts.includes(always)) return always;
  return parts.length > 1 ? { kind: "any", parts } : (parts[0] ?? never);
}

export const when = (known: readonly Variable[], holds: Formula): Formula =>
  holds === always ? always : { kind: "when", known, holds };

export const isNull = (x: Variable): Formula => ({ kind: "null", x });
export const notNull = (x: Variable): Formula => ({ kind: "not-null", x });
export const isTime = (x: Variable, starts: Grains = 0): Formula => ({ kind: "time", x, starts });
export const within = (x: Variable, band: Proof): Formula =>
  saysAnything(band) ? { kind: "within", x, band } : always;

export const clauseAt = (span: Span, says: string): Clause => ({ span, says });

export const joinClauses = (a: readonly Clause[], b: readonly Clause[]): readonly Clause[] =>
  b.length === 0 ? a : a.length === 0 ? b : [...new Set([...a, ...b])];

/** The band, resting on these clauses besides any that it has. */
export const proved = (band: Band & Partial<Proof>, ...clauses: readonly Clause[]): Proof => ({
  up: band.up,
  down: band.down,
  upClauses: joinClauses(band.upClauses ?? [], clauses),
  downClauses: joinClauses(band.downClauses ?? [], clauses),
});

export const gap = (x: Variable, y: Variable, band: Band & Partial<Proof>, keeps: Grains = 0): Formula =>
  saysAnything(band) ? { kind: "gap", x, y, ...proved(band), keeps, equality: false } : always;

export const equal = (x: Variable, y: Variable, ...clauses: readonly Clause[]): Formula =>
  x === y ? always : { kind: "gap", x, y, ...proved(exactly, ...clauses), keeps: allGrains, equality: true };

/** `x` is NULL exactly when `y` is. */
export const nullTogether = (x: Variable, y: Variable): Formula => all(when([x], notNull(y)), when([y], notNull(x)));

/** Equal, or both NULL. */
export const identical = (x: Variable, y: Variable, ...clauses: readonly Clause[]): Formula =>
  all(equal(x, y, ...clauses), nullTogether(x, y));

/** The variables that are times, or equal to one. Two have the same entry when a chain of gaps may relate them. */
export function timesIn(formula: Formula): ReadonlyMap<Variable, Variable> {
  const neighbours = new Map<Variable, Variable[]>();
  const seeds: Variable[] = [];
  const link = (from: Variable, to: Variable): void => {
    if (!neighbours.get(from)?.push(to)) neighbours.set(from, [to]);
  };
  // A set that grows while it is read visits each part once.
  const parts = new Set([formula]);
  for (const part of parts) {
    if (part.kind === "all" || part.kind === "any") for (const inner of part.parts) parts.add(inner);
    else if (part.kind === "when") parts.add(part.holds);
    else if (part.kind === "time" || part.kind === "within") seeds.push(part.x);
    else if (part.kind === "gap") {
      link(part.x, part.y);
      link(part.y, part.x);
      if (!part.equality) seeds.push(part.x);
    }
  }
  for (const variable of new Set([...seeds, ...neighbours.keys()])) {
    if (typeof variable === "number") continue;
    link(variable, rootOf(variable));
    link(rootOf(variable), variable);
  }
  const groups = new Map<Variable, Variable>();
  for (const seed of seeds) {
    if (groups.has(seed)) continue;
    const members = new Set([seed]);
    for (const member of members) {
      groups.set(member, seed);
      for (const next of neighbours.get(member) ?? []) members.add(next);
    }
  }
  return groups;
}

/** The ways to read a variable that the formula knows of for it, or for one that it is related to. */
export function pathsNear(variable: Variable, times: ReadonlyMap<Variable, Variable>): string[][] {
  const near = [...times].flatMap(([each, group]) =>
    group === times.get(variable) ? [stepsBetween(rootOf(each), each) ?? []] : [],
  );
  return [...new Map(near.map((steps) => [String(steps), steps])).values()].filter((steps) => steps.length > 0);
}
