/** Random queries that nest freely. None can raise an error, and none leaves a tie or a choice of twin to the engine. */
import type { Dice } from "../histories/dice.js";
import {
  aggregate,
  anyKey,
  anyPlain,
  type Column,
  canonical,
  computed,
  filter,
  integer,
  isPlain,
  listed,
  ofType,
  ordering,
  simpleAggregate,
  type Type,
  unique,
} from "./columns.js";
import { fromWhere, MOST_ROWS } from "./joins.js";
import {
  aliased,
  anyRelation,
  clause,
  projection,
  type Query,
  type Relation,
  type Scope,
  select,
  tableOf,
} from "./scope.js";
import { match, subqueryTest, subqueryValue } from "./subqueries.js";

type Types = readonly Type[] | undefined;

/** Some of the columns and all of the `values`, unless `types` says what is wanted. */
const showing = (dice: Dice, columns: readonly Column[], values: readonly Column[], types: Types): Column[] =>
  types ? projection(dice, [...columns, ...values, ...values], types) : [...projection(dice, columns), ...values];

const someKeys = (dice: Dice, columns: readonly Column[]): Column[] =>
  unique(dice.some(1, dice.pick(1, 2, 3), () => anyKey(dice, columns)));

function rowByRow(scope: Scope, types: Types): Query {
  const { dice, depth } = scope;
  const { sql, columns, rows } = fromWhere(scope);
  const values = [
    ...(dice.oneIn(3) ? [computed(dice, columns)] : []),
    ...(depth > 0 && dice.oneIn(4) ? [subqueryValue(scope, columns)] : []),
  ];
  return select(showing(dice, columns, values, types), sql, rows);
}

function groupingSets(dice: Dice, keys: readonly Column[]): string {
  const [all, first, rest] = [listed(keys), keys[0].sql, listed(keys.slice(1))];
  return dice.pick(
    `ROLLUP (${all})`,
    `CUBE (${all})`,
    `GROUPING SETS ((${all}), (${first}))`,
    `GROUPING SETS ((${first}), (${rest}))`,
    rest ? `${first}, ROLLUP (${rest})` : `GROUPING SETS ((${first}), (${first}))`,
  );
}

function having(scope: Scope, columns: readonly Column[], keys: readonly Column[]): string[] {
  const { dice } = scope;
  // A subquery can name a key only if it is a bare column.
  const outer = keys.filter((key) => isPlain(key) && /^\w+\.\w+$/.test(key.sql));
  return dice.weighted(
    [9, () => []],
    [1, () => ["count(*) > 1"]],
    [2, () => [filter(dice, [aggregate(dice, columns)])]],
    [outer.length > 0 ? 2 : 0, () => [subqueryTest(scope, outer)]],
  );
}

function grouped(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns, rows } = fromWhere(scope);
  const hasSets = dice.oneIn(6);
  const keys = someKeys(dice, hasSets ? columns.filter(isPlain) : columns);
  const values = dice.some(1, 3, () => aggregate(dice, columns));
  if (hasSets && dice.oneIn(2)) values.push(integer(`grouping(${keys[0].sql})`));
  const kept = keys.filter(() => !dice.oneIn(5));
  const all = [...kept.map(canonical), ...values];
  const by = hasSets ? groupingSets(dice, keys) : listed(keys);
  const rest = `${sql} GROUP BY ${by}${clause("HAVING", having(scope, columns, hasSets ? [] : keys))}`;
  const groups = Math.min(rows, 8 ** keys.length) * (hasSets ? 2 : 1);
  return select(types ? projection(dice, all, types) : all, rest, groups);
}

function total(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns } = fromWhere(scope);
  const values = dice.some(1, 3, () => aggregate(dice, columns));
  return select(projection(dice, values, types), sql, 1);
}

const partitionBy = (keys: readonly Column[]): string => (keys.length > 0 ? `PARTITION BY ${listed(keys)} ` : "");

/** A window function that gives tied rows the same value. */
function peerWindow(dice: Dice, columns: readonly Column[], keys: readonly Column[]): Column {
  const order = `${partitionBy(keys)}ORDER BY ${ordering(dice, [anyPlain(dice, columns)])}`;
  const near = `ORDER BY ${ofType(dice, columns, "integer").sql} RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING`;
  if (dice.oneIn(3)) return integer(`${dice.pick("rank", "dense_rank")}() OVER (${order})`);
  return simpleAggregate(dice, columns, ` OVER (${dice.pick(partitionBy(keys), order, partitionBy(keys) + near)})`);
}

function windowed(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns, rows } = fromWhere(scope);
  const keys = someKeys(dice, columns);
  const others = () => dice.pick(keys, keys, keys, keys, [keys[0], anyKey(dice, columns)], someKeys(dice, columns), []);
  const window = () => peerWindow(dice, columns, others());
  const qualify = dice.oneIn(4) ? [filter(dice, [window()])] : [];
  const shown = showing(dice, [...columns, ...keys, ...keys], dice.some(1, 2, window), types);
  return select(shown, sql + clause("QUALIFY", qualify), rows);
}

/** One window that tells tied rows apart. It is ordered by all that is shown, so such rows look the same. */
function numbered(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns, rows } = fromWhere(scope);
  const keys = dice.oneIn(8) ? [] : someKeys(dice, columns);
  const visible = projection(dice, [...columns, ...keys, ...keys].filter(isPlain));
  const over = `${partitionBy(keys)}ORDER BY ${ordering(dice, visible)}`;
  const any = dice.pick(...visible);
  const value = dice.pick(
    integer(`row_number() OVER (${over})`),
    { ...any, sql: `${dice.pick("lag", "lead", "first_value")}(${any.sql}) OVER (${over})` },
    { ...any, sql: `max(${any.sql}) OVER (${over} ROWS 1 PRECEDING)` },
  );
  if (dice.oneIn(2)) return select(showing(dice, visible, [value], types), sql, rows);
  const firsts = `${sql} QUALIFY row_number() OVER (${over}) ${dice.pick("= 1", "<= 2")}`;
  return select(projection(dice, visible, types), firsts, rows);
}

function distinct(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns, rows } = fromWhere(scope);
  const shown = projection(dice, columns.map(canonical).filter(isPlain), types);
  if (dice.oneIn(2)) return select(shown, sql, rows, "DISTINCT ");
  const keys = dice.oneIn(2) ? [shown[0]] : someKeys(dice, columns);
  const order = `${sql} ORDER BY ${ordering(dice, unique([...keys, ...shown]))}`;
  return select(shown, order, Math.min(rows, 8 ** keys.length), `DISTINCT ON (${listed(keys)}) `);
}

function limited(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const { sql, columns } = fromWhere(scope);
  const shown = projection(dice, columns.filter(isPlain), types);
  const order = ordering(dice, unique([anyPlain(dice, columns), ...shown]));
  return select(shown, `${sql} ORDER BY ${order} LIMIT ${dice.between(3, 9)}${dice.pick("", "", " OFFSET 2")}`, 9);
}

function unnesting(dice: Dice, columns: readonly Column[]): Column {
  const item = anyPlain(dice, columns);
  return { ...item, sql: `unnest([${listed([item, ofType(dice, columns, item.type)])}])` };
}

function unnestedInSelect(scope: Scope): Query {
  const { sql, columns, rows } = fromWhere(scope);
  return select([...projection(scope.dice, columns), unnesting(scope.dice, columns)], sql, 2 * rows);
}

function unnestedInFrom(scope: Scope, types: Types): Query {
  const { sql, columns, rows } = anyRelation(scope);
  const [call, name] = [unnesting(scope.dice, columns), scope.fresh("u")];
  const shown = showing(scope.dice, columns, [{ ...call, sql: `${name}.item` }], types);
  return select(shown, `FROM ${sql}, ${call.sql} AS ${name}(item)`, 2 * rows);
}

/** Joins two tables on columns of the same name, which it then shows without an alias. */
function using(scope: Scope, types: Types): Query {
  const { dice } = scope;
  const [a, b] = [dice.pick(...scope.tables), dice.pick(...scope.tables)];
  const shared = a.columns.filter((c) => isPlain(c) && b.columns.some((d) => d.sql === c.sql && d.type === c.type));
  if (shared.length === 0) return rowByRow(scope, types);
  const keys = unique(dice.some(1, 2, () => dice.pick(...shared)));
  const [left, right] = [aliased(scope, a), aliased(scope, b)];
  const from = `FROM ${left.sql} ${dice.pick("INNER", "LEFT", "RIGHT", "FULL")} JOIN ${right.sql} USING (${listed(keys)})`;
  const columns = [...left.columns, ...right.columns, ...Array(5).fill(keys).flat()];
  return select(projection(dice, columns, types), from, Math.max(a.rows, (a.rows * b.rows) / 7));
}

function setOperation(scope: Scope, wanted: Types): Query {
  const { dice, nested } = scope;
  const types = wanted ?? dice.some(1, 2, () => dice.pick<Type>("integer", "integer", "text", "date", "decimal"));
  const [left, right] = [nested(scope, types), nested(scope, types)];
  const operator = dice.pick("UNION", "UNION", "INTERSECT", "EXCEPT") + dice.pick("", " ALL");
  const rows = left.rows + (operator.startsWith("UNION") ? right.rows : 0);
  return { sql: `(${left.sql}) ${operator} (${right.sql})`, types, rows };
}

/** Reads a CTE twice, in a join with itself or wherever the rest of the query happens to. */
function withCte(scope: Scope, types: Types): Query {
  const { dice, nested, fresh } = scope;
  const query = nested(scope);
  const cte = tableOf(fresh("w"), query);
  const inner = { ...scope, tables: [cte, cte, cte, dice.pick(...scope.tables)] };
  const main = dice.oneIn(2) ? selfJoin(scope, cte, types) : dice.pick(rowByRow, grouped, windowed)(inner, types);
  return { ...main, sql: `WITH ${cte.sql} AS ${dice.pick("", "", "MATERIALIZED ")}(${query.sql}) ${main.sql}` };
}

function selfJoin(scope: Scope, table: Relation, types: Types): Query {
  const { dice } = scope;
  const [a, b] = [aliased(scope, table), aliased(scope, table)];
  const { sql, keys, share } = match(scope, a.columns, b.columns);
  const rows = Math.max(a.rows, a.rows * b.rows * share);
  const kind = rows > MOST_ROWS ? "SEMI" : dice.pick("INNER", "LEFT");
  const columns = kind === "SEMI" ? a.columns : [...a.columns, ...b.columns, ...keys];
  return select(projection(dice, columns, types), `FROM ${a.sql} ${kind} JOIN ${b.sql} ON ${sql}`, rows);
}

function anyQuery(scope: Scope, types: Types): Query {
  const nests = scope.depth > 0 ? 1 : 0;
  const forms: [number, typeof rowByRow][] = [
    [16, rowByRow],
    [12, grouped],
    [1, total],
    [4, windowed],
    [3, numbered],
    [4, distinct],
    [1, limited],
    [1, unnestedInFrom],
    [types ? 0 : 1, unnestedInSelect],
    [2, using],
    [1, (_, wanted) => selfJoin(scope, scope.dice.pick(...scope.tables), wanted)],
    [5 * nests, setOperation],
    [4 * nests, withCte],
  ];
  return scope.dice.weighted(
    ...forms.map(([weight, form]): [number, () => Query] => [weight, () => form(scope, types)]),
  );
}

/** The scope of one model's query. */
export function topScope(dice: Dice, tables: readonly Relation[]): Scope {
  let names = 0;
  return {
    dice,
    tables,
    depth: dice.pick(2, 2, 3),
    fresh: (prefix) => `${prefix}${++names}`,
    nested: (scope, types) => anyQuery({ ...scope, depth: scope.depth - 1 }, types),
  };
}

export const randomQuery = (dice: Dice, tables: readonly Relation[]): Query =>
  anyQuery(topScope(dice, tables), undefined);
