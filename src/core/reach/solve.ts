/**
 * Shortest paths from an origin, over the gaps of a formula. A path passes only through variables that are not NULL.
 * Of a choice it keeps what every possible branch gives. Stopping early only loses precision.
 */
import type { Clause } from "./clause.js";
import {
  anywhere,
  both,
  type Distance,
  either,
  exactly,
  type Grains,
  implies,
  isBounded,
  isEmptyAround,
  isInside,
  sum,
  tighten,
} from "./distance.js";
import {
  type Choice,
  type Formula,
  type Gap,
  type Guarded,
  joinClauses,
  type Proof,
  proved,
  readingOf,
  rootOf,
  stepsBetween,
  type Variable,
} from "./formula.js";

/** `starts` and the band hold unless the value is NULL. */
export interface Knowledge extends Proof {
  readonly isNull: boolean | undefined;
  readonly starts: Grains;
  /** The same of some of its readings, each after the names that lead to it. */
  readonly readings?: readonly (readonly [readonly string[], Knowledge])[];
}

export const unknown: Knowledge = { ...proved(anywhere), isNull: undefined, starts: 0 };

export type Solution = (variable: Variable) => Knowledge;

/** One end of a band. */
type End = readonly [distance: Distance, clauses: readonly Clause[]];

function tighter(a: End, b: End): End {
  if (implies(a[0], b[0])) return a;
  return implies(b[0], a[0]) ? b : [both(a[0], b[0]), joinClauses(a[1], b[1])];
}

function looser(a: End, b: End): End {
  if (implies(b[0], a[0])) return a;
  return implies(a[0], b[0]) ? b : [either(a[0], b[0]), joinClauses(a[1], b[1])];
}

function combine(a: Proof, b: Proof, pick: (a: End, b: End) => End): Proof {
  const [up, upClauses] = pick([a.up, a.upClauses], [b.up, b.upClauses]);
  const [down, downClauses] = pick([a.down, a.downClauses], [b.down, b.downClauses]);
  return { up, upClauses, down, downClauses };
}

export const hullOfProofs = (a: Proof, b: Proof): Proof => combine(a, b, looser);

function common(a: Knowledge, b: Knowledge): Knowledge {
  if (a === b) return a;
  const isNull = a.isNull === b.isNull ? a.isNull : undefined;
  if (a.isNull || b.isNull) return { ...(a.isNull ? b : a), isNull };
  return { ...hullOfProofs(a, b), starts: a.starts & b.starts, isNull };
}

const maxDepth = 8;
/** An epoch is read as an instant, and that in a zone. */
const maxReadings = 2;
const maxRounds = 12;
/** Each branch takes a step, and so does each gap in each round. */
const maxSteps = 50_000;
/** With this few choices, each branch of one is tried against all the others. */
const fewChoices = 4;

/** What holds in one branch. */
class State {
  private changes = 0;
  private impossible = false;
  private choices: Choice[] = [];
  /** Not inherited, because a choice that a branch mentions is worth making again in that branch. */
  private readonly opened = new Set<Formula>();

  constructor(
    private readonly origin: Grains,
    private readonly budget: { steps: number },
    readonly known = new Map<Variable, Knowledge>(),
    private readonly gaps: Gap[] = [],
    private guards: Guarded[] = [],
    private readonly seen = new Set<Formula>(),
    /** The variables in `known` that are readings. */
    private readonly readings = new Set<Variable>(),
  ) {}

  readonly get: Solution = (variable) => {
    const known = this.known.get(variable) ?? unknown;
    return typeof variable === "number" ? known : { ...known, isNull: this.get(rootOf(variable)).isNull };
  };

  private readingsOf(value: Variable): NonNullable<Knowledge["readings"]> {
    return [...this.readings].flatMap((reading) => {
      const steps = stepsBetween(value, reading);
      return steps ? [[steps, this.get(reading)] as const] : [];
    });
  }

  readonly withReadings: Solution = (variable) =>
    this.readings.size === 0 ? this.get(variable) : { ...this.get(variable), readings: this.readingsOf(variable) };

  private learn(variable: Variable, news: Knowledge): void {
    if (typeof variable === "string") {
      this.readings.add(variable);
      this.learn(rootOf(variable), { ...unknown, isNull: news.isNull });
    }
    const old = this.get(variable);
    if (old === news) return;
    if (old.isNull !== undefined && news.isNull === !old.isNull) this.impossible = true;
    const isNull = old.isNull ?? news.isNull;
    const starts = old.starts | news.starts;
    const sameBand = implies(old.up, news.up) && implies(old.down, news.down);
    if (sameBand && starts === old.starts && isNull === old.isNull) return;
    const { up, down, upClauses, downClauses } = combine(old, news, tighter);
    this.changes++;
    const band = {
      up: isBounded(up) ? tighten(up, starts, 0, this.origin) : up,
      down: isBounded(down) ? tighten(down, this.origin, starts) : down,
    };
    if (isNull === false && isEmptyAround(band, this.origin)) this.impossible = true;
    this.known.set(variable, { isNull, starts, up: band.up, down: band.down, upClauses, downClauses });
  }

  private add(formula: Formula): void {
    const done = "parts" in formula ? this.opened : this.seen;
    if (done.has(formula)) return;
    done.add(formula);
    this.changes++;
    switch (formula.kind) {
      case "all":
        for (const part of formula.parts) this.add(part);
        break;
      case "any":
        this.choices.push(formula);
        break;
      case "when":
        this.guards.push(formula);
        break;
      case "gap":
        this.gaps.push(formula);
        break;
      case "time":
        this.learn(formula.x, { ...unknown, starts: formula.starts });
        break;
      case "within":
        this.learn(formula.x, { ...unknown, ...proved(formula.band) });
        break;
      default:
        this.learn(formula.x, { ...unknown, isNull: formula.kind === "null" });
    }
  }

  private fireGuards(): void {
    const isReady = (guard: Guarded): boolean => guard.known.every((each) => this.get(each).isNull === false);
    for (let ready = this.guards.filter(isReady); ready.length > 0; ready = this.guards.filter(isReady)) {
      this.guards = this.guards.filter((guard) => !isReady(guard));
      for (const guard of ready) this.add(guard.holds);
    }
  }

  /** Equal values have equal readings. */
  private shareReadings(gap: Gap, forward: boolean): void {
    const [from, to] = forward ? [gap.y, gap.x] : [gap.x, gap.y];
    for (const [steps, known] of this.readingsOf(from)) {
      const reading = steps.reduce(readingOf, to);
      if ((stepsBetween(rootOf(to), reading)?.length ?? 0) > maxReadings) continue;
      const [upClauses, downClauses] = [known.upClauses, known.downClauses].map((own) =>
        joinClauses(own, gap.upClauses),
      );
      this.learn(reading, { ...known, ...proved({ ...known, upClauses, downClauses }), isNull: undefined });
    }
  }

  private cross(gap: Gap, forward: boolean): void {
    const from = this.get(forward ? gap.y : gap.x);
    if (from.isNull !== false) return;
    const target = forward ? gap.x : gap.y;
    if (this.readings.size > 0 && isInside(gap, exactly)) this.shareReadings(gap, forward);
    const to = this.get(target);
    const starts = to.starts | (forward || gap.equality ? from.starts & gap.keeps : 0);
    if (starts === to.starts && !isBounded(from.up) && !isBounded(from.down)) return;
    const up = sum(from.up, tighten(forward ? gap.up : gap.down, starts, from.starts));
    const down = sum(from.down, tighten(forward ? gap.down : gap.up, from.starts, starts));
    if (starts === to.starts && implies(to.up, up) && implies(to.down, down)) return;
    const upClauses = joinClauses(from.upClauses, forward ? gap.upClauses : gap.downClauses);
    const downClauses = joinClauses(from.downClauses, forward ? gap.downClauses : gap.upClauses);
    this.learn(target, { isNull: undefined, starts, up, down, upClauses, downClauses });
  }

  /** Bellman-Ford. Contradictory gaps would tighten for ever, hence the count. */
  private relax(): void {
    for (let round = 0, before = -1; before !== this.changes && round <= this.gaps.length + 2; round++) {
      if (this.impossible) return;
      before = this.changes;
      this.budget.steps -= this.gaps.length;
      for (const gap of round % 2 ? this.gaps.toReversed() : this.gaps) {
        this.cross(gap, true);
        this.cross(gap, false);
      }
    }
  }

  private branch(formula: Formula, others: readonly Choice[], depth: number): State | undefined {
    this.budget.steps -= this.gaps.length + 1;
    const { origin, budget, known, gaps, guards, seen, readings } = this;
    const state = new State(origin, budget, new Map(known), [...gaps], [...guards], new Set(seen), new Set(readings));
    for (const other of others) state.add(other);
    return state.settle(formula, depth + 1);
  }

  private choose(choice: Choice, depth: number): void {
    const others = this.choices.filter((other) => other !== choice);
    const context = depth === 0 && others.length < fewChoices ? others : [];
    const possible = choice.parts.flatMap((part) => {
      const state = this.branch(part, context, depth);
      return state ? [{ part, state }] : [];
    });
    const [first, ...rest] = possible;
    if (!first) this.impossible = true;
    else if (rest.length === 0) {
      this.choices = others;
      this.add(first.part);
    } else {
      for (const variable of first.state.known.keys()) {
        this.learn(
          variable,
          rest.reduce((shared, { state }) => common(shared, state.get(variable)), first.state.get(variable)),
        );
      }
    }
  }

  settle(formula: Formula, depth: number): State | undefined {
    this.add(formula);
    for (let round = 0; round < maxRounds; round++) {
      this.fireGuards();
      if (this.impossible) return undefined;
      this.relax();
      const before = this.changes;
      for (const choice of [...this.choices]) {
        if (depth < maxDepth && this.budget.steps > 0 && !this.impossible) this.choose(choice, depth);
      }
      if (before === this.changes) break;
    }
    return this.impossible ? undefined : this;
  }
}

/**
 * Undefined when no row can satisfy the formula. The origin is a partition of the grains `origin`: `up` counts from
 * its last microsecond and `down` from its first. With none, the origin is a single instant.
 */
export const solve = (formula: Formula, origin: Grains): Solution | undefined =>
  new State(origin, { steps: maxSteps }).settle(formula, 0)?.withReadings;
