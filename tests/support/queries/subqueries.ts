/** Subqueries inside expressions, most of them correlated with the `outer` columns. */
import {
  aggregate,
  anyPlain,
  type Column,
  equality,
  filter,
  inequality,
  integer,
  keyPair,
  ofType,
  ordering,
} from "./columns.js";
import { anyRelation, clause, type Relation, type Scope } from "./scope.js";

/** A condition between two rows, with the columns that it equates and a guess at the share of pairs that meet it. */
export interface Match {
  readonly sql: string;
  readonly keys: readonly Column[];
  readonly share: number;
}

export function match({ dice }: Scope, left: readonly Column[], right: readonly Column[]): Match {
  const keys = keyPair(dice, left, right);
  const [equal, another] = [equality(dice, keys), () => equality(dice, keyPair(dice, left, right))];
  const [sql, share] = dice.weighted<[string, number]>(
    [14, () => [equal, 1 / 7]],
    [3, () => [`${equal} AND ${another()}`, 1 / 14]],
    [3, () => [`${equal} AND ${inequality(dice, left, right)}`, 1 / 10]],
    [4, () => [`${equal} AND ${filter(dice, dice.pick(left, right))}`, 1 / 8]],
    [1, () => [`(${equal} OR ${another()})`, 1 / 3]],
    [1, () => [inequality(dice, left, right), 2 / 3]],
  );
  return { sql, keys, share };
}

/** A subquery's FROM and WHERE. */
export function body(scope: Scope, outer: readonly Column[], correlated: boolean): Relation {
  const { dice } = scope;
  const { sql, columns, rows } = anyRelation(scope);
  const conditions = correlated ? [match(scope, outer, columns).sql] : dice.some(0, 2, () => filter(dice, columns));
  return { sql: `FROM ${sql}${clause("WHERE", conditions)}`, columns, rows };
}

export function scalar(scope: Scope, outer: readonly Column[]): Column {
  const { dice } = scope;
  const { sql, columns } = body(scope, outer, !dice.oneIn(5));
  const isFirst = dice.oneIn(5);
  const value = isFirst ? anyPlain(dice, columns) : aggregate(dice, columns);
  const limit = isFirst ? ` ORDER BY ${ordering(dice, [anyPlain(dice, columns), value])} LIMIT 1` : "";
  return { ...value, sql: `(SELECT ${value.sql} ${sql}${limit})` };
}

function quantified(scope: Scope, outer: readonly Column[], operator: string, correlated: boolean): string {
  const { dice } = scope;
  const { sql, columns } = body(scope, outer, correlated);
  const value = anyPlain(dice, outer);
  return `${value.sql} ${operator} (SELECT ${ofType(dice, columns, value.type).sql} ${sql})`;
}

function comparedWithScalar(scope: Scope, outer: readonly Column[]): string {
  const { sql, type } = scalar(scope, outer);
  return `${ofType(scope.dice, outer, type).sql} ${scope.dice.pick("<=", ">=", "<>", "=")} ${sql}`;
}

export function subqueryTest(scope: Scope, outer: readonly Column[]): string {
  const { dice } = scope;
  const anyOrAll = () => dice.pick("= ANY", "< ANY", "<> ANY", "<> ALL", ">= ALL", "<= ALL");
  return dice.weighted(
    [5, () => `${dice.pick("", "NOT ")}EXISTS (SELECT 1 ${body(scope, outer, !dice.oneIn(8)).sql})`],
    [3, () => quantified(scope, outer, "IN", dice.oneIn(4))],
    [2, () => quantified(scope, outer, "NOT IN", dice.oneIn(2))],
    [2, () => quantified(scope, outer, anyOrAll(), !dice.oneIn(3))],
    [3, () => comparedWithScalar(scope, outer)],
    [1, () => `(${subqueryTest(scope, outer)} OR ${filter(dice, outer)})`],
    [1, () => `(${subqueryTest(scope, outer)}) IS NOT TRUE`],
  );
}

/** A test that is shown tells NULL from false. */
export const subqueryValue = (scope: Scope, outer: readonly Column[]): Column =>
  scope.dice.oneIn(3) ? integer(`CAST(${subqueryTest(scope, outer)} AS INT)`) : scalar(scope, outer);
