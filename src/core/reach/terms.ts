/** Turns an expression into a variable and the facts that define it. */
import type { Span } from "../diagnostic.js";
import { outputsOf } from "../ir/build.js";
import type { Aggregate, AnySubquery, Call, Case, Expr, Query, Subquery, WindowCall } from "../ir/nodes.js";
import { canHoldTime, isInteger, isNumeric, isTemporal, type SqlType } from "../types.js";
import { holds, notTrue, type Scope, type Term, type Witness } from "./conditions.js";
import { type ColumnRanges, intervalConstant, type Range, rangeOf } from "./constants.js";
import { type Band, between, exactly, isInside, notAfter, reverse, startsKeptBy, startsOf } from "./distance.js";
import {
  all,
  always,
  any,
  clauseAt,
  type Formula,
  gap,
  identical,
  isNull,
  isTime,
  notNull,
  nullTogether,
  type Proof,
  proved,
  type Variable,
  when,
} from "./formula.js";
import { integerEncodings, integerIn } from "./integers.js";
import { type Move, moveOf } from "./moves.js";
import { readingFacts } from "./reading-facts.js";
import type { Variables } from "./variables.js";

/** Where expressions are evaluated. */
export interface Place {
  readonly variables: Variables;
  readonly ranges: ColumnRanges;
  /** The names of the readings that the clocks of the proof call for. */
  readonly readings: ReadonlySet<string>;
  /** What holds of any row of a subquery, given variables for its columns. */
  rowOf(query: Query, outputs: readonly Variable[]): Formula;
  /** What holds of the result of an aggregate or a window function. */
  foldFacts?(fold: Aggregate | WindowCall, result: Variable): Formula;
  /** Under grouping sets a key can be NULL whatever its operands are, so nothing is known of it from its form. */
  readonly regrouped?: { readonly label: Variable; readonly keys: ReadonlySet<Variable> } | undefined;
}

/** Past this many branches, a branch does not note that the earlier ones failed. */
const fewBranches = 4;

export class Terms implements Scope {
  private readonly done = new Map<Expr, Term>();

  constructor(readonly place: Place) {}

  of(expr: Expr): Term {
    const term = this.done.get(expr) ?? this.define(expr);
    this.done.set(expr, term);
    return term;
  }

  rangeOf(expr: Expr): Range {
    return rangeOf(expr, this.place.ranges);
  }

  isTransparent(expr: Expr): boolean {
    return !this.place.regrouped?.keys.has(this.place.variables.of(expr));
  }

  witness(subquery: Subquery | AnySubquery): Witness {
    const { variables } = this.place;
    const outputs = outputsOf(subquery.query).map((_, index) =>
      variables.named(`row ${variables.of(subquery)} ${index}`),
    );
    return { outputs, facts: this.place.rowOf(subquery.query, outputs) };
  }

  private define(expr: Expr): Term {
    const { variables, regrouped, readings } = this.place;
    const transparent = this.isTransparent(expr);
    const isDecoded = transparent && readings.has(integerIn(expr)?.encoding ?? "");
    const move = transparent && !isDecoded ? this.moveOf(expr) : undefined;
    if (move && !move.partial && isInside(move.band, exactly)) return this.of(move.operand);

    const own = variables.of(expr);
    const isOuter = expr.kind === "column" && transparent;
    const variable = regrouped && !isOuter ? variables.named(`regrouped ${regrouped.label} ${own}`) : own;
    const typed = isTemporal(expr.type) ? isTime(variable, expr.type.kind === "DATE" ? startsOf("day") : 0) : always;
    const facts = move ? this.moved(variable, move, expr.span) : transparent ? this.factsOf(expr, variable) : always;
    const read = transparent && readings.size > 0 ? readingFacts(this, expr, variable, readings) : always;
    return { variable, facts: all(typed, facts, read) };
  }

  /** Integers count only where a clock is one. */
  mayBeTime(type: SqlType): boolean {
    return canHoldTime(type) || (isInteger(type) && integerEncodings.some((each) => this.place.readings.has(each)));
  }

  private moveOf(expr: Expr): Move | undefined {
    const keepsValue = expr.kind === "cast" && isInteger(expr.type) && isInteger(expr.operand.type);
    if (keepsValue && this.mayBeTime(expr.type))
      return { operand: expr.operand, band: exactly, partial: expr.mode === "try" };
    const move = moveOf(expr, this.place.ranges);
    // Arithmetic on an integer clock gives no NULL of its own, but a part of it may be the key of a grouping set.
    const isOfInteger = expr.kind === "call" && expr.args.every(({ type }) => isNumeric(type));
    return move && isOfInteger && integerIn(move.operand) && !this.place.regrouped && this.place.readings.size > 0
      ? { ...move, partial: false }
      : move;
  }

  private moved(result: Variable, move: Move, span: Span): Formula {
    const { variable, facts } = this.of(move.operand);
    const band = move.says ? proved(move.band, clauseAt(span, move.says)) : move.band;
    return all(
      facts,
      isTime(result, move.starts),
      gap(result, variable, band, move.keeps),
      move.partial ? when([result], notNull(variable)) : nullTogether(result, variable),
    );
  }

  private factsOf(expr: Expr, result: Variable): Formula {
    switch (expr.kind) {
      case "literal":
        return expr.value === null ? isNull(result) : notNull(result);
      case "cast": {
        const { variable, facts } = this.of(expr.operand);
        return all(facts, when([result], notNull(variable)));
      }
      case "case":
        return this.mayBeTime(expr.type) ? this.caseFacts(expr, result) : always;
      case "call":
        return this.mayBeTime(expr.type) ? this.callFacts(expr, result) : always;
      case "scalar":
        return when([result], this.place.rowOf(expr.query, [result]));
      case "aggregate":
      case "window":
        return this.place.foldFacts?.(expr, result) ?? always;
      default:
        return always;
    }
  }

  /** The result is the value of this expression. */
  is(result: Variable, expr: Expr): Formula {
    const { variable, facts } = this.of(expr);
    return all(facts, identical(result, variable));
  }

  private caseFacts(
    { branches, otherwise, type }: Pick<Case, "branches" | "otherwise" | "type">,
    result: Variable,
  ): Formula {
    // Labels such as 'paid' are common, and no time.
    const results = [...branches.map((branch) => branch.result), otherwise];
    if (type.kind === "VARCHAR" && results.some((each) => each.kind === "literal" && each.value !== null))
      return always;
    const failures = branches.length > fewBranches ? [] : branches.map((branch) => notTrue(this, branch.when));
    return any(
      ...results.map((each, index) =>
        all(...failures.slice(0, index), holds(this, branches[index]?.when), this.is(result, each)),
      ),
    );
  }

  private callFacts({ name, args, type }: Call, result: Variable): Formula {
    const [first, second, third] = args;
    const terms = (): Term[] => args.map((arg) => this.of(arg));
    const presence = (): Formula =>
      all(...terms().map(({ variable, facts }) => all(facts, when([variable], notNull(result)))));
    switch (name) {
      case "coalesce":
      case "ifnull": {
        const absent = terms().map(({ variable }) => isNull(variable));
        const picks = terms().map(({ variable }, index) =>
          all(...absent.slice(0, index), notNull(variable), identical(result, variable)),
        );
        return all(presence(), when([result], any(...picks)));
      }
      case "least":
      case "greatest": {
        if (!args.every((arg) => isTemporal(arg.type) && arg.type.kind !== "TIMESTAMP_NS")) return always;
        const limits = terms().map(({ variable }) =>
          name === "least" ? gap(result, variable, notAfter) : gap(variable, result, notAfter),
        );
        return all(presence(), ...limits, when([result], any(...args.map((arg) => this.is(result, arg)))));
      }
      case "nullif":
        return first?.type.kind === type.kind ? when([result], this.is(result, first)) : always;
      case "if":
        if (!first || second?.type.kind !== type.kind || third?.type.kind !== type.kind) return always;
        return this.caseFacts({ branches: [{ when: first, result: second }], otherwise: third, type }, result);
      case "unnest":
        return first ? when([result], this.elementOf(result, first)) : always;
      default:
        return always;
    }
  }

  /** The result is a member of a list, and not NULL. */
  elementOf(result: Variable, list: Expr): Formula {
    if (list.kind !== "call" || list.type.kind !== "LIST" || !this.isTransparent(list)) return always;
    const { element } = list.type;
    if (list.name !== "list_value") return this.stepOf(result, list);
    return list.args.every((arg) => arg.type.kind === element.kind)
      ? any(...list.args.map((arg) => this.is(result, arg)))
      : always;
  }

  /** The result is one of the times that `range` or `generate_series` gives. */
  stepOf(result: Variable, { name, args, span }: Pick<Call, "name" | "args" | "span">): Formula {
    const [start, stop] = args;
    const isSeries = name === "range" || name === "generate_series";
    const isPlain = (end: Expr): boolean => isTemporal(end.type) && end.type.kind !== "TIMESTAMP_NS";
    if (!isSeries || !start || !stop || !isPlain(start) || !isPlain(stop)) return always;
    const step = intervalConstant(args[2]);
    if (!step) return always;
    const [from, to] = [this.of(start), this.of(stop)];
    const clause = clauseAt(span, "gives the times between its ends");
    const facing = (band: Band): Proof => proved(step.months > 0 || step.micros > 0 ? band : reverse(band), clause);
    return all(
      from.facts,
      to.facts,
      notNull(from.variable),
      notNull(to.variable),
      gap(result, from.variable, facing(reverse(notAfter)), startsKeptBy(step)),
      gap(result, to.variable, facing(between(-Infinity, name === "range" ? -1 : 0))),
    );
  }
}
