/** What the parts of the query generator hand to each other. */
import type { Dice } from "../histories/dice.js";
import { anyPlain, type Column, ofType, type Type, unique } from "./columns.js";

/** Something to put after FROM: a table, a subquery or a join. It has at least one plain column. */
export interface Relation {
  readonly sql: string;
  readonly columns: readonly Column[];
  /** A guess, by which joins are kept small. */
  readonly rows: number;
}

/** A whole SELECT. Its columns are named `c0`, `c1` and so on, and the first is plain. */
export interface Query {
  readonly sql: string;
  readonly types: readonly Type[];
  readonly rows: number;
}

export interface Scope {
  readonly dice: Dice;
  /** The sources, models and CTEs that can be read. */
  readonly tables: readonly Relation[];
  /** How many more levels of subqueries there may be. */
  readonly depth: number;
  /** Gives a name that the query does not use yet. */
  readonly fresh: (prefix: string) => string;
  /** Makes a query one level down. With `types`, which are plain, it has just those columns. */
  readonly nested: (scope: Scope, types?: readonly Type[]) => Query;
}

/** The query as a table that `sql` names. Its first column is favoured, as it is often a key. */
export function tableOf(sql: string, { types, rows }: Query): Relation {
  const columns = types.map((type, at) => ({ sql: `c${at}`, type }));
  return { sql, rows, columns: [columns[0], ...columns] };
}

export function aliased({ fresh }: Scope, { sql, columns, rows }: Relation): Relation {
  const alias = fresh("r");
  return { sql: `${sql} AS ${alias}`, rows, columns: columns.map((c) => ({ ...c, sql: `${alias}.${c.sql}` })) };
}

export const subquery = (scope: Scope, query: Query): Relation => aliased(scope, tableOf(`(${query.sql})`, query));

/** A table or a subquery, under an alias. */
export function anyRelation(scope: Scope): Relation {
  const { dice, depth, tables, nested } = scope;
  return depth > 0 && dice.oneIn(4) ? subquery(scope, nested(scope)) : aliased(scope, dice.pick(...tables));
}

/** A few of the columns, or one of each of the `types`. */
export function projection(dice: Dice, columns: readonly Column[], types?: readonly Type[]): Column[] {
  if (types) return types.map((type) => ofType(dice, columns, type));
  return unique([anyPlain(dice, columns), ...dice.some(1, 4, () => dice.pick(...columns))]);
}

export function select(shown: readonly Column[], rest: string, rows: number, modifier = ""): Query {
  const items = shown.map(({ sql }, at) => `${sql} AS c${at}`).join(", ");
  return { sql: `SELECT ${modifier}${items} ${rest}`, types: shown.map(({ type }) => type), rows };
}

export const clause = (keyword: string, conditions: readonly string[]): string =>
  conditions.length > 0 ? ` ${keyword} ${conditions.join(" AND ")}` : "";
