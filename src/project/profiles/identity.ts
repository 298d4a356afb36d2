/**
 * Id stitching. The distinct ids of each input's rows are folded by key, and their links are closed into groups.
 * An id is kept as the two-digit rank of its type and then its label, so a group's least id is of its best type.
 */
import type { Span } from "../../core/diagnostic.js";
import type { Model } from "../../core/model/project.js";
import { quoted, textLiteral } from "../../core/token.js";
import type { Declarations } from "./declarations.js";
import { type Holder, holderNamedAt, mistake, modelOf, type Reading, type RowId, relationOf } from "./holders.js";
import { addressOf, allOf, joined, type Sql, sql } from "./sql.js";

export interface Entity {
  readonly name: string;
  readonly span: Span;
  /** Best first. */
  readonly idTypes: readonly string[];
  readonly mainColumn: string;
  /** The name of the view of its ids. */
  readonly graph: string;
  readonly edgeSources: readonly Holder[];
}

export const MAIN = "_ingot_main";

/** The main id as users see it. */
export const mainLabel = (main: string = MAIN): string => `substr(${main}, 3)`;

/** An id of such a type is already a main id. */
export const isMainType = (type: string): boolean => type === "main_id" || type === "rudder_id";

export const idsOf = ({ ids }: Holder, entity: string): RowId[] => ids.filter((id) => (id.entity ?? entity) === entity);

const linksOf = ({ name }: Entity): string => `${name}.links`;

type IdFilter = Declarations["project"]["id_types"][number]["filters"][number];
const excluding = (...values: string[]): Partial<IdFilter>[] => values.map((value) => ({ type: "exclude", value }));

/** What the id types of RudderStack's profiles-corelib package leave out. */
const corelibFilters = new Map([
  ["anonymous_id", excluding("", "unknown", "NaN")],
  ["email", [{ type: "include" as const, regex: ".+@.+" }, ...excluding("test@company.com")]],
]);

export const isCorelib = ({ url }: { readonly url?: string | undefined }): boolean =>
  url?.includes("profiles-corelib") ?? false;

function filtersOf({ project }: Declarations, type: string): readonly Partial<IdFilter>[] {
  const own = project.id_types.find(({ name }) => name === type);
  const base = own ? own.extends?.split("/").at(-1) : type;
  const inherited = project.packages.some(isCorelib) ? corelibFilters.get(base ?? "") : undefined;
  return [...(inherited ?? []), ...(own?.filters ?? [])];
}

export interface Stitching extends Reading {
  readonly holders: readonly Holder[];
}

function passes(reading: Stitching, value: Sql, { type, regex, sql: query, value: text = "" }: Partial<IdFilter>): Sql {
  const from = query && holderNamedAt(reading.holders, query.from, reading.declared.project.at("id_types").keySpan);
  const test =
    query && from
      ? sql`${value} IN (SELECT _id FROM (SELECT CAST(${query.select} AS VARCHAR) AS _id FROM ${relationOf(reading, from)}) WHERE _id IS NOT NULL)`
      : regex === undefined
        ? sql`${value} = ${textLiteral(text)}`
        : sql`regexp_full_match(${value}, ${textLiteral(regex)})`;
  return type === "exclude" ? sql`NOT (${test})` : test;
}

const rankOf = (entity: Entity, type: string): string => String(entity.idTypes.indexOf(type)).padStart(2, "0");

/** NULL for an id that is missing or filtered out. The label is `type:value`, or the value alone for the best type. */
function idKey(reading: Stitching, entity: Entity, { type, value: written }: RowId): Sql {
  const value = sql`CAST(${written} AS VARCHAR)`;
  if (isMainType(type)) return value;
  const rank = rankOf(entity, type);
  const typed = textLiteral(`${rank}${type}:`);
  const prefix = rank === "00" ? sql`CASE WHEN contains(${value}, ':') THEN ${typed} ELSE '00' END` : [typed];
  const filters = filtersOf(reading.declared, type).map((filter) => passes(reading, value, filter));
  const key = sql`${prefix} || ${value}`;
  return filters.length === 0 ? key : sql`CASE WHEN ${allOf(filters)} THEN ${key} END`;
}

const firstOf = (values: readonly Sql[]): Sql =>
  values.length === 1 ? joined(values) : sql`coalesce(${joined(values)})`;

const linkingIds = (entity: Entity, holder: Holder): RowId[] =>
  entity.edgeSources.includes(holder) ? idsOf(holder, entity.name).filter(({ type }) => !isMainType(type)) : [];

export interface EntityRows {
  /** The holder's rows under its own name, joined to their groups. Ends in a WHERE clause. */
  readonly from: Sql;
  readonly main: Sql;
}

/** A row belongs to the group of its first id that is known. An edge source's ids are all known, and in one group. */
export function entityRows(reading: Stitching, entity: Entity, holder: Holder): EntityRows {
  const alias = quoted(holder.name);
  const linking = linkingIds(entity, holder).map((id) => idKey(reading, entity, id));
  const links = addressOf(linksOf(entity));
  const byMainId = `(SELECT DISTINCT ${mainLabel()} AS _ingot_id, ${MAIN} FROM ${links})`;
  const lookups =
    linking.length > 0
      ? [{ key: firstOf(linking), table: links }]
      : idsOf(holder, entity.name).map((id) => ({
          key: idKey(reading, entity, id),
          table: isMainType(id.type) ? byMainId : links,
        }));
  const keys = lookups.map(({ key }, at) => sql`${key} AS _ingot_id_${String(at)}`);
  const joins = lookups.map(
    ({ table }, at) => ` LEFT JOIN ${table} AS _ids_${at} ON _ids_${at}._ingot_id = _ingot_id_${at}`,
  );
  const main = firstOf(lookups.map((_, at) => [`_ids_${at}.${MAIN}`]));
  const rows = sql`(SELECT *, ${joined(keys)} FROM ${relationOf(reading, holder)} AS ${alias}) AS ${alias}`;
  return { main, from: sql`${rows}${joins} WHERE ${main} IS NOT NULL` };
}

/** One row for each group. */
export const groupsOf = (entity: Entity): string =>
  `(SELECT ${MAIN} FROM ${addressOf(linksOf(entity))} WHERE _ingot_id = ${MAIN})`;

function seenIds(reading: Stitching, entity: Entity, holder: Holder): { model: Model; pairs: Sql[] } {
  const keys = linkingIds(entity, holder).map((id) => idKey(reading, entity, id));
  const columns = keys.map((_, at): Sql => [`id_${at + 1}`]);
  const items = keys.map((key, at) => sql`${key} AS ${columns[at] ?? []}`);
  const name = `${entity.name}.ids.${holder.kind === "inputs" ? holder.name : `models.${holder.name}`}`;
  const rows = sql`SELECT ${joined(items)} FROM ${relationOf(reading, holder)} AS ${quoted(holder.name)}`;
  const text = sql`SELECT * FROM (${rows}) AS ids GROUP BY ${joined(columns)}`;
  return {
    model: modelOf(reading, name, holder.span, { kind: "key", bestEffort: true }, text),
    pairs: columns.map(
      (id) =>
        sql`SELECT ${id} AS _ingot_id, ${firstOf(columns)} AS ${MAIN} FROM ${addressOf(name)} WHERE ${id} IS NOT NULL`,
    ),
  };
}

export function identityModels(reading: Stitching, entity: Entity): Model[] {
  const { name, span, idTypes } = entity;
  const seen = entity.edgeSources.map((holder) => seenIds(reading, entity, holder));
  if (seen.length === 0) {
    const help = `Add \`ids: [{select: COLUMN, type: ${idTypes[0] ?? "user_id"}, entity: ${name}}]\` to an input.`;
    throw mistake("no-ids", span, `No input has an id of the entity ${name}.`, help);
  }
  const pairs = joined(
    seen.flatMap((each) => each.pairs),
    " UNION ALL ",
  );
  const types = idTypes.map((type) => ` WHEN '${rankOf(entity, type)}' THEN ${textLiteral(type)}`);
  const graph = sql`SELECT ${mainLabel()} AS ${quoted(entity.mainColumn)},
    substr(_ingot_id, greatest(3, strpos(_ingot_id, ':') + 1)) AS other_id,
    CASE substr(_ingot_id, 1, 2)${types} END AS other_id_type FROM ${addressOf(linksOf(entity))}`;
  return [
    ...seen.map(({ model }) => model),
    { ...modelOf(reading, linksOf(entity), span, { kind: "table" }, pairs), derivation: { kind: "components" } },
    { ...modelOf(reading, entity.graph, span, { kind: "view" }, graph), description: `Every id of each ${name}.` },
  ];
}
