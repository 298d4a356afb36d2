/** An entity's vars as models: one folded table for each input, one table for each other var, and the features. */
import { present } from "../../core/diagnostic.js";
import type { Model } from "../../core/model/project.js";
import { quoted } from "../../core/token.js";
import type { VarSpec } from "./declarations.js";
import { type Holder, mistake, modelOf } from "./holders.js";
import { type Entity, entityRows, groupsOf, idsOf, MAIN, mainLabel, type Stitching } from "./identity.js";
import { addressOf, allOf, clauseAt, joined, rewrite, type Sql, sql } from "./sql.js";
import { columnOf, type Var } from "./vars.js";

interface Features {
  readonly reading: Stitching;
  readonly entity: Entity;
  readonly vars: ReadonlyMap<VarSpec, Var>;
}

const isEntityVar = ({ spec }: Var): boolean => spec.kind === "entity_var";
const isStored = (variable: Var): boolean => isEntityVar(variable) && variable.from !== undefined;

const homeOf = ({ name }: Entity, { shape, from, name: own }: Var): string =>
  shape === "folded" && from
    ? `${name}.vars.${from.kind === "inputs" ? "" : "models."}${from.name}`
    : `${name}.var.${own}`;

/** These vars and what they need, each after its needs. What a var needs is followed only where `through` says so. */
function inOrder({ vars }: Features, wanted: readonly Var[], through: (variable: Var) => boolean): Var[] {
  const ordered = new Set<Var>();
  function visit(variable: Var, path: readonly Var[]): void {
    if (ordered.has(variable)) return;
    if (path.includes(variable)) {
      const circle = [...path.slice(path.indexOf(variable)), variable].map(({ name }) => name).join(" -> ");
      throw mistake(
        "cycle",
        variable.spec.span,
        `These vars read each other in a circle: ${circle}.`,
        "Remove one of these reads.",
      );
    }
    for (const need of through(variable) ? variable.needs : []) visit(present(vars.get(need)), [...path, variable]);
    ordered.add(variable);
  }
  for (const variable of wanted) visit(variable, []);
  return [...ordered];
}

const orDefault = ({ fallback }: Var, value: Sql): Sql => (fallback ? sql`coalesce(${value}, ${fallback})` : value);

/** Adds vars that are expressions over each row. Those that need none of the others share a SELECT. */
function withColumns(rows: Sql, alias: string, pending: readonly Var[]): Sql {
  if (pending.length === 0) return rows;
  const ready = pending.filter(({ needs }) => !pending.some(({ spec }) => needs.includes(spec)));
  const items = ready.map((variable) => {
    const { select, where, name } = variable;
    const value = where ? sql`CASE WHEN ${where} THEN ${rewrite(select)} END` : rewrite(select);
    return sql`${orDefault(variable, value)} AS ${isEntityVar(variable) ? columnOf(variable) : quoted(name)}`;
  });
  const later = pending.filter((variable) => !ready.includes(variable));
  return withColumns(sql`(SELECT *, ${joined(items)} FROM ${rows} AS ${alias})`, alias, later);
}

/** A subquery with a row for each group, and a column for each of these entity vars. */
function valuesOf(features: Features, wanted: readonly Var[]): Sql {
  const { entity } = features;
  const all = inOrder(features, wanted, (variable) => !isStored(variable));
  const stored = all.filter(isStored);
  const homes = [...new Set(stored.map((variable) => homeOf(entity, variable)))];
  const items = stored.map((variable) => sql`, ${orDefault(variable, [columnOf(variable)])} AS ${columnOf(variable)}`);
  const joins = homes.map(
    (home, at) => ` LEFT JOIN ${addressOf(home)} AS _vars_${at} ON _vars_${at}.${MAIN} = _all.${MAIN}`,
  );
  const rows = sql`(SELECT _all.${MAIN}${items.flat()} FROM ${groupsOf(entity)} AS _all${joins})`;
  return withColumns(
    rows,
    "_vars",
    all.filter((variable) => !isStored(variable)),
  );
}

/** Its `where` becomes a FILTER on each aggregate. An entity with no such row gets NULL, even from COUNT. */
function filtered({ select, aggregates, where }: Var): Sql {
  if (!where) return rewrite(select);
  const value = rewrite(select, (tokens, at) => {
    const call = aggregates.find(({ start }) => start === at);
    if (!call) return undefined;
    const own = clauseAt(tokens, call.next, "filter");
    const condition = allOf(own ? [where, rewrite(own.inner.slice(1))] : [where]);
    return { sql: sql`${rewrite(tokens.slice(at, call.next))} FILTER (WHERE ${condition})`, next: (own ?? call).next };
  });
  return sql`CASE WHEN count(*) FILTER (WHERE ${where}) > 0 THEN ${value} END`;
}

function foldedQuery({ reading, entity }: Features, holder: Holder, vars: readonly Var[]): Sql {
  const { from, main } = entityRows(reading, entity, holder);
  const items = vars.map((variable) => sql`${filtered(variable)} AS ${columnOf(variable)}`);
  return sql`SELECT ${main} AS ${MAIN}, ${joined(items)} FROM ${from} GROUP BY ${main}`;
}

function wholeQuery(features: Features, holder: Holder, variable: Var): Sql {
  const { from, main } = entityRows(features.reading, features.entity, holder);
  const alias = quoted(holder.name);
  const needs = inOrder(features, [variable], (each) => each === variable || !isEntityVar(each)).slice(0, -1);
  const ofEntity = needs.filter(isEntityVar);
  const own = sql`(SELECT ${alias}.*, ${main} AS ${MAIN} FROM ${from})`;
  const joinedRows =
    ofEntity.length === 0
      ? own
      : sql`(SELECT * FROM ${own} AS _rows JOIN ${valuesOf(features, ofEntity)} AS _vars USING (${MAIN}))`;
  const rows = withColumns(
    joinedRows,
    alias,
    needs.filter((each) => !isEntityVar(each)),
  );
  const { select, where, order, shape } = variable;
  const groups = [MAIN, ...ofEntity.map(columnOf)].join(", ");
  const onePerEntity =
    shape === "windowed"
      ? sql`QUALIFY row_number() OVER (PARTITION BY ${MAIN} ${order.length > 0 ? order : `ORDER BY ${MAIN}`}) = count(*) OVER (PARTITION BY ${MAIN})`
      : [`GROUP BY ${groups}`];
  return sql`SELECT ${MAIN}, ${rewrite(select)} AS ${columnOf(variable)} FROM ${rows} AS ${alias} WHERE ${where ?? "true"} ${onePerEntity}`;
}

function storedModel(features: Features, name: string, vars: readonly Var[]): Model {
  const { reading, entity } = features;
  const first = present(vars[0]);
  const holder = present(first.from);
  if (idsOf(holder, entity.name).length === 0) {
    const message = `${first.name} reads ${holder.name}, whose rows have no id of the entity ${entity.name}.`;
    const help = `Add \`ids: [{select: COLUMN, type: ${entity.idTypes[0]}, entity: ${entity.name}}]\` to ${holder.name}.`;
    throw mistake("no-ids", first.spec.span, message, help);
  }
  return first.shape === "folded"
    ? modelOf(reading, name, first.spec.span, { kind: "key", bestEffort: true }, foldedQuery(features, holder, vars))
    : modelOf(reading, name, first.spec.span, { kind: "table" }, wholeQuery(features, holder, first));
}

export const featuresName = ({ name }: Pick<Entity, "name">): string => `${name}_features`;

/** One row for each group, with these vars. */
export function featureTable(
  reading: Stitching,
  entity: Entity,
  all: readonly Var[],
  name: string,
  shown: readonly Var[],
): Model {
  const features = { reading, entity, vars: new Map(all.map((variable) => [variable.spec, variable])) };
  const items = shown.map((variable) => `, ${columnOf(variable)} AS ${quoted(variable.name)}`);
  const text = sql`SELECT ${mainLabel()} AS ${quoted(entity.mainColumn)}${items} FROM ${valuesOf(features, shown)} AS _vars`;
  const columns = shown.map(({ spec: { name, span, description } }) => ({ name, span, description }));
  return { ...modelOf(reading, name, entity.span, { kind: "table" }, text), columns };
}

export function featureModels(reading: Stitching, entity: Entity, all: readonly Var[]): Model[] {
  const features = { reading, entity, vars: new Map(all.map((variable) => [variable.spec, variable])) };
  const stored = inOrder(features, all, () => true).filter(isStored);
  const homes = new Set(stored.map((variable) => homeOf(entity, variable)));
  const shown = all.filter((variable) => isEntityVar(variable) && variable.spec.is_feature);
  return [
    ...[...homes].map((home) =>
      storedModel(
        features,
        home,
        all.filter((variable) => isStored(variable) && homeOf(entity, variable) === home),
      ),
    ),
    featureTable(reading, entity, all, featuresName(entity), shown),
  ];
}
