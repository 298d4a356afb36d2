/** Random FROM and WHERE clauses. */
import { aggregate, anyPlain, equality, filter, isPlain, listed, ofType, ordering, unique } from "./columns.js";
import { anyRelation, clause, projection, type Relation, type Scope, select, subquery } from "./scope.js";
import { body, match, subqueryTest } from "./subqueries.js";

/** A join that would give more is not made. */
export const MOST_ROWS = 150;

const joined = (left: Relation, how: string, right: Relation, on: string, rows = left.rows): Relation => ({
  sql: `${left.sql} ${how} ${right.sql}${on && ` ON ${on}`}`,
  columns: [...left.columns, ...right.columns],
  rows,
});

function matchingJoin(scope: Scope, left: Relation): Relation {
  const { dice } = scope;
  const right = anyRelation(scope);
  const { sql, keys, share } = match(scope, left.columns, right.columns);
  const rows = Math.max(left.rows, right.rows, left.rows * right.rows * share);
  if (rows > MOST_ROWS || dice.oneIn(6))
    return { ...left, sql: `${left.sql} ${dice.pick("SEMI", "ANTI")} JOIN ${right.sql} ON ${sql}` };
  const kind = dice.pick("INNER", "INNER", "INNER", "INNER", "LEFT", "LEFT", "LEFT", "RIGHT", "FULL");
  // DuckDB takes a correlated subquery in ON only for an inner join.
  const test = kind === "INNER" && dice.oneIn(8) ? ` AND ${subqueryTest(scope, right.columns)}` : "";
  const join = joined(left, `${kind} JOIN`, right, sql + test, rows);
  const either = { ...keys[0], sql: `coalesce(${listed(keys)})` };
  const coalesces = kind === "FULL" && isPlain(either) && keys[0].type === keys[1].type;
  return { ...join, columns: [...join.columns, ...(coalesces ? Array(6).fill(either) : keys)] };
}

/** Any of several rows with one key and time may match, so they show nothing else, or are first made one row. */
function asOfJoin(scope: Scope, left: Relation): Relation {
  const { dice } = scope;
  const { sql, columns, rows } = anyRelation(scope);
  const keys = dice.oneIn(8) ? [] : [anyPlain(dice, columns)];
  const matched = [ofType(dice, columns, dice.pick("date", "integer")), ...keys];
  const grouped = select([...matched, aggregate(dice, columns)], `FROM ${sql} GROUP BY ${listed(matched)}`, rows);
  const isBare = dice.oneIn(3);
  const right = isBare ? { sql, columns: matched, rows } : subquery(scope, grouped);
  const [time, key] = isBare ? matched : unique(right.columns);
  const nearest = `${ofType(dice, left.columns, time.type).sql} ${dice.pick(">=", ">=", ">", "<=")} ${time.sql}`;
  const sameKey = keys.map(({ type }) => equality(dice, [ofType(dice, left.columns, type), key]));
  return joined(left, dice.pick("ASOF JOIN", "ASOF LEFT JOIN"), right, [...sameKey, nearest].join(" AND "));
}

/** One aggregate, or the first two rows. */
function fewRows(scope: Scope, left: Relation, correlated: boolean): Relation {
  const { dice } = scope;
  const { sql, columns } = body(scope, left.columns, correlated);
  const shown = projection(dice, columns.filter(isPlain));
  const query = dice.oneIn(2)
    ? select(shown, `${sql} ORDER BY ${ordering(dice, shown)} LIMIT 2`, 2)
    : select([aggregate(dice, columns)], sql, 1);
  return subquery(scope, query);
}

function lateralJoin(scope: Scope, left: Relation): Relation {
  const right = fewRows(scope, left, true);
  const [how, on] = scope.dice.pick(["CROSS JOIN LATERAL", ""], ["LEFT JOIN LATERAL", "true"]);
  return joined(left, how, right, on, left.rows * right.rows);
}

function crossJoin(scope: Scope, left: Relation): Relation {
  const right = fewRows(scope, left, false);
  return joined(left, "CROSS JOIN", right, "", left.rows * right.rows);
}

const anyJoin = (scope: Scope, left: Relation): Relation =>
  scope.dice.weighted(
    [20, () => matchingJoin(scope, left)],
    [2, () => asOfJoin(scope, left)],
    [2, () => lateralJoin(scope, left)],
    [1, () => crossJoin(scope, left)],
  );

/** Its condition is added to `where`. */
function commaJoin(scope: Scope, left: Relation, where: string[]): Relation {
  const right = anyRelation(scope);
  const { sql, share } = match(scope, left.columns, right.columns);
  const rows = Math.max(left.rows, left.rows * right.rows * share);
  if (rows > MOST_ROWS) return left;
  where.push(sql);
  return { sql: `${left.sql}, ${right.sql}`, columns: [...left.columns, ...right.columns], rows };
}

/** FROM, with any joins, and perhaps WHERE. */
export function fromWhere(scope: Scope): Relation {
  const { dice, depth } = scope;
  const where: string[] = [];
  const join = dice.oneIn(8) ? commaJoin : anyJoin;
  const joins = depth > 1 ? dice.pick(0, 0, 0, 1, 1, 1, 1, 2, 2, 3) : dice.pick(0, 0, 0, 1);
  let from = anyRelation(scope);
  for (let count = 0; count < joins; count++) from = join(scope, from, where);
  if (dice.oneIn(4)) where.push(filter(dice, from.columns));
  if (depth > 0 && dice.oneIn(joins > 0 ? 8 : 3)) where.push(subqueryTest(scope, from.columns));
  return { ...from, sql: `FROM ${from.sql}${clause("WHERE", where)}` };
}
