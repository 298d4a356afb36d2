/** A project of many random queries, some of which read earlier ones. */
import type { Dice } from "../histories/dice.js";
import type { Model } from "../histories/history.js";
import type { Oracle } from "../histories/oracle.js";
import { clockOf } from "../histories/project.js";
import { anyPlain, equality, filter, isPlain, keyPair, listed, simpleAggregate, unique } from "./columns.js";
import { MOST_ROWS } from "./joins.js";
import { aliased, projection, type Query, type Relation, select, tableOf } from "./scope.js";
import { randomQuery, topScope } from "./selects.js";

/** A model with more rows, or with none, is not read by others. */
const MOST_INPUT_ROWS = 60;

export interface Draft {
  readonly model: Model;
  readonly query: Query;
}

const draft = (name: string, frontmatter: string, query: Query): Draft => ({
  query,
  model: { name, frontmatter, sql: query.sql, stored: frontmatter.endsWith("view") ? "view" : "table" },
});

const isPlainTable = ({ model }: Draft): boolean => model.frontmatter === "materialization: table";

const readable = (drafts: readonly Draft[]): Relation[] =>
  drafts
    .filter(({ query }) => query.rows > 0 && query.rows <= MOST_INPUT_ROWS)
    .map(({ model, query }) => tableOf(model.name, query));

/** The clocked source, joined to one or two dimensions. */
function star(dice: Dice, clocked: Relation, dimensions: readonly Relation[]): Relation {
  const scope = topScope(dice, dimensions);
  let { sql, columns } = aliased(scope, clocked);
  for (const right of dice.some(1, 2, () => aliased(scope, dice.pick(...dimensions)))) {
    const on = equality(dice, keyPair(dice, columns, right.columns));
    sql += ` ${dice.pick("JOIN", "LEFT JOIN")} ${right.sql} ON ${on}`;
    columns = [...columns, ...right.columns.filter(isPlain)];
  }
  return { sql: `FROM ${sql}`, columns, rows: 100 };
}

function withGrain(dice: Dice, name: string, { sql, columns, rows }: Relation): Draft {
  const clock = columns.find((column) => column.sql.endsWith(".t"));
  const values = dice.some(1, 2, () => simpleAggregate(dice, columns));
  const key = anyPlain(dice, columns);
  const groups = (...keys: (typeof key)[]) => select([...keys, ...values], `${sql} GROUP BY ${listed(keys)}`, 30);
  if (dice.oneIn(3)) return draft(name, "refresh: incremental\ngrain: key", groups(key));
  const query = dice.pick(groups(...unique([clock, key])), select([clock, ...projection(dice, columns)], sql, rows));
  return draft(name, `refresh: incremental\ngrain: partition\n${clockOf("day", "c0")}`, query);
}

function nextDraft(dice: Dice, sources: readonly Relation[], drafts: readonly Draft[]): Draft {
  const name = `m${drafts.length + 1}`;
  const views = drafts.filter(({ model }) => model.stored === "view");
  const models = dice.oneIn(2) ? [...readable(drafts).slice(-8), ...readable(views)] : [];
  const query = () => randomQuery(dice, [...sources, ...models]);
  const dimensions = [...sources.slice(0, -1), ...readable(drafts.filter(isPlainTable)).slice(-4)];
  return dice.weighted(
    [20, () => draft(name, "materialization: table", query())],
    [2, () => draft(name, "materialization: view", query())],
    [2, () => withGrain(dice, name, star(dice, sources.at(-1), dimensions))],
  );
}

/**
 * The last of the sources has the clock, and the oracle holds their first rows. Each query is tried on these, since
 * one that gives no rows proves little, and one that gives many is slow.
 */
export async function randomDrafts(dice: Dice, oracle: Oracle, sources: readonly Relation[], count: number) {
  const drafts: Draft[] = [];
  while (drafts.length < count) {
    const { model, query } = nextDraft(dice, sources, drafts);
    const [[made]] = await oracle.rows(`CREATE OR REPLACE TABLE ${model.name} AS ${model.sql}`);
    const rows = Number(made);
    if (rows === 0 ? dice.oneIn(6) : rows <= MOST_ROWS) drafts.push({ model, query: { ...query, rows } });
  }
  return drafts;
}

/** Filters a model that has no grain. It keeps its columns, which other models may read. */
export function edited(dice: Dice, drafts: readonly Draft[]): Model {
  const { model, query } = dice.pick(...drafts.filter(({ model }) => !model.frontmatter.includes("grain")));
  return { ...model, sql: `SELECT * FROM (${query.sql}) AS e WHERE ${filter(dice, tableOf("e", query).columns)}` };
}
