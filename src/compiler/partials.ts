/** Key grain is partition grain plus a fold: partial states per key and input partition, combined into totals per key. */

import { type Diagnostic, present } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import { conform, derived, ifElse, nullOf } from "../core/ir/build.js";
import type { Fragment } from "../core/ir/fragment.js";
import type { Aggregate, Item, Query, Scan } from "../core/ir/nodes.js";
import { storedColumns } from "../core/ir/stored.js";
import { scansOf } from "../core/ir/walk.js";
import { combinerOf } from "../core/keys/combiners.js";
import { lateJoinOf } from "../core/keys/late-join.js";
import { needsClock, needsGroupBy, noCombiner, shapeRefusals } from "../core/keys/refusals.js";
import { finished, isRowwise, type KeyShape, keyPositions, keyShapeOf } from "../core/keys/shape.js";
import { withSortedSets } from "../core/keys/sorted-sets.js";
import { threadClock } from "../core/keys/thread-clock.js";
import type { Partials } from "../core/maintain/partials/partials.js";
import { isBestEffort } from "../core/maintain/partials/partials.js";
import type { Declined } from "../core/maintain/situation.js";
import type { Model } from "../core/model/project.js";
import { codeHash } from "../core/plan/code-hash.js";
import { quoteName } from "../core/quote.js";
import { analyze } from "../core/reach/analyze.js";
import { nameOf } from "../core/reach/wording.js";
import { companionTable } from "../core/relation.js";
import { storedType, typeText } from "../core/types.js";
import { type CombinerSql, combinerSql } from "../dialects/duckdb/combiners.js";
import { collatedColumns, collatesByDefault, readsCollated } from "./collations.js";
import type { CompileContext } from "./context.js";

type Planned = Partials | Declined;

const declined = (refusals: readonly Diagnostic[]): Declined => ({ refusals, downgrade: "if-allowed" });
const raw = (texts: readonly string[]): Fragment => texts.map((text) => ({ raw: text }));
const keyName = (_: unknown, at: number): string => `key_${at + 1}`;
const argumentsOf = ({ args, orderBy }: Aggregate) => [...args, ...orderBy.map(({ expr }) => expr)];

interface Split extends CombinerSql {
  readonly aggregate: Aggregate;
  /** The columns that it needs of each row. */
  readonly inputs: readonly Item[];
  readonly partials: readonly string[];
  readonly stateNames: readonly string[];
}

function split(aggregate: Aggregate, index: number, collates: boolean): Split | undefined {
  const argument = (at: number): string => `arg_${index + 1}_${at + 1}`;
  const state = (at: number): string => `state_${index + 1}_${at + 1}`;
  const combiner = combinerOf(aggregate);
  if (!combiner) return undefined;
  const spelled = combinerSql(combiner, aggregate, { argument, state, collates });
  const filter = aggregate.filter ? [{ name: `filter_${index + 1}`, expr: aggregate.filter }] : [];
  // An argument is never computed for a row that the FILTER turns away, where it might fail.
  const guarded = (expr: Item["expr"]): Item["expr"] =>
    aggregate.filter ? ifElse(aggregate.filter, expr, nullOf(expr.type)) : expr;
  const partials = spelled.states.map(({ partial, only }) => {
    const conditions = [...filter.map(({ name }) => name), ...(only ? [only] : [])];
    return conditions.length > 0 ? `${partial} FILTER (WHERE ${conditions.join(" AND ")})` : partial;
  });
  const inputs = [
    ...argumentsOf(aggregate).map((expr, at) => ({ name: argument(at), expr: guarded(expr) })),
    ...filter,
  ];
  return { ...spelled, aggregate, inputs, partials, stateNames: partials.map((_, at) => state(at)) };
}

/** For people: each argument under the name that the model gives it. */
const asWritten = (sql: string, inputs: readonly Item[]): string =>
  inputs.reduceRight((text, { name, expr }) => text.replaceAll(name, () => nameOf(expr)), sql);

async function planOf(
  ws: CompileContext,
  model: Model,
  query: Query,
  shape: KeyShape,
  splits: readonly Split[],
  fullScan: readonly string[],
): Promise<Planned> {
  const { grouping } = shape;
  const isReadWhole = ({ input }: Scan): boolean => fullScan.includes(input);
  const late = isBestEffort(model) ? lateJoinOf(shape) : undefined;
  const { from, where } = late ? { from: late.facts, where: undefined } : grouping;
  const threaded = from && threadClock(from, isReadWhole);
  if (!threaded) return declined([needsClock(model, shape)]);

  const keyItems = (late ?? shape).keys.map((expr, at) => ({ name: keyName(expr, at), expr }));
  const [keyNames, resultKeys] = [keyItems.map(({ name }) => name), shape.keys.map(keyName)];
  const { column, grain } = threaded.clock;
  const clock = { grain, column: /^(key|arg|state|filter)_\d/i.test(column) ? "partition" : column };
  const { partition } = threaded.node;
  const items = [...keyItems, { name: clock.column, expr: partition }, ...splits.flatMap(({ inputs }) => inputs)];
  const rows: Query = { kind: "select", items, from: threaded.node.from, where, span: grouping.span };
  const groups = [...keyNames, quoteName(clock.column)];
  const states = splits.flatMap(({ partials, stateNames }) => partials.map((sql, at) => `${sql} AS ${stateNames[at]}`));
  const partials = await ws.sql`SELECT ${raw([...groups, ...states])} FROM ${rows} GROUP BY ${raw(groups)}`;

  const subject = await ws.compiler.subject(model.name);
  const analysis = analyze({ ...subject, assumptions: { ...subject.assumptions, fullScan }, query: partials, clock });
  if (analysis.refusals.length > 0) return declined(analysis.refusals);
  const columns = await collatedColumns(ws, partials, storedColumns(partials));
  const stateColumns = columns.filter(({ name }) => name !== clock.column);
  const combined = splits
    .flatMap((each) => each.states)
    .map(({ combine }, at) => {
      const { name, type } = present(stateColumns[keyNames.length + at], "state");
      return `CAST(${combine} AS ${typeText(type)}) AS ${name}`;
    });
  const values = splits.map(
    ({ finish, aggregate }, at) => `CAST(${finish} AS ${typeText(storedType(aggregate.type))}) AS value_${at + 1}`,
  );
  const outputs = storedColumns(query);
  const { name, span, assumptions } = model;
  const code = codeHash(partials, clock, assumptions);
  const combine = (of: Query, keys = keyNames): Promise<Query> =>
    ws.sql`SELECT ${raw([...keys, ...combined])} FROM ${of} GROUP BY ${raw(keys)}`;
  return {
    unit: {
      name,
      span,
      table: companionTable(model.table, "partials"),
      clock,
      columns,
      code,
      query: partials,
      analysis,
      ignored: assumptions.ignoreChanges,
    },
    parts: splits.map(({ aggregate, inputs, partials: own, stateNames, states: each, finish }) => ({
      span: aggregate.span,
      partial: own.map((sql, at) => `${asWritten(sql, inputs)} AS ${stateNames[at]}`),
      combine: each.map(({ combine }) => combine),
      finish,
    })),
    // The rounding of the clock is placed at an input, whose text is no part of the fold.
    fold: digest([states, items.map(({ expr }) => (expr === partition && expr.kind !== "column" ? "" : nameOf(expr)))]),
    totals: companionTable(model.table, "totals"),
    stateColumns,
    keys: stateColumns.slice(0, keyNames.length),
    lookups: late?.lookups ?? [],
    shownKeys:
      !late && isRowwise(shape) ? keyPositions(shape).flatMap((position) => outputs[position] ?? []) : undefined,
    combine,
    async finish(totals) {
      const states = late ? await combine(late.join(totals, resultKeys), resultKeys) : totals;
      const aggregated = await ws.sql`SELECT ${raw([...resultKeys, ...values])} FROM ${states}`;
      return conform(finished(shape, derived(aggregated, "totals")), outputs);
    },
  };
}

async function plan(ws: CompileContext, model: Model): Promise<Planned> {
  const query = withSortedSets(await ws.compiler.expanded(model.name));
  if (query.kind === "opaque") return declined([query.reason]);
  const shape = keyShapeOf(query);
  if (!shape) return declined([needsGroupBy(model, query)]);
  const collates = readsCollated(query) || collatesByDefault(ws.project.target);
  const splits = shape.aggregates.map((aggregate, at) => split(aggregate, at, collates));
  const refusals = [
    ...shape.aggregates.filter((_, at) => !splits[at]).map(noCombiner),
    ...shapeRefusals(model, query, shape),
  ];
  if (refusals.length > 0) return declined(refusals);

  const planReading = (whole: readonly string[]): Promise<Planned> =>
    planOf(
      ws,
      model,
      query,
      shape,
      splits.flatMap((each) => each ?? []),
      whole,
    );
  const { fullScan } = model.assumptions;
  const planned = await planReading(fullScan);
  if (!("refusals" in planned)) return planned;
  // A full scan is allowed and not demanded, so one of those inputs may give the partitions instead.
  const scans = scansOf(query);
  for (const input of fullScan.filter((name) => scans.some((scan) => scan.input === name && scan.clock))) {
    const other = await planReading(fullScan.filter((name) => name !== input));
    if (!("refusals" in other)) return other;
  }
  const allowed = scans.filter(({ input }) => fullScan.includes(input));
  const mayReadWhole = allowed.length > 0 && scans.every((scan) => !scan.clock || allowed.includes(scan));
  return mayReadWhole ? { ...planned, downgrade: "always" } : planned;
}

export async function partialsOf(ws: CompileContext, model: Model): Promise<Planned> {
  const planned = await plan(ws, model);
  return "refusals" in planned && isBestEffort(model) ? { ...planned, downgrade: "always" } : planned;
}
