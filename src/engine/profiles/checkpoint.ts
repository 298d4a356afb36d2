/**
 * A SQL model that reads its previous output. Each checkpoint notes the newest time of each input and a fingerprint of
 * the rows up to it. The next run builds on it only while those rows are the same, so a late row is never missed.
 */
import type { Reader } from "../../backends/backend.js";
import { failure } from "../../core/diagnostic.js";
import { type Fingerprint, sameFingerprint } from "../../core/fingerprint.js";
import { conform, outputsOf } from "../../core/ir/build.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import type { Checkpointed, Marks, Timeline } from "../../core/model/derivation.js";
import type { Model } from "../../core/model/project.js";
import { quoteText } from "../../core/quote.js";
import type { Checkpoint, Recipe } from "../../core/state/table.js";
import { type Field, findNamed } from "../../core/types.js";
import type { Session } from "../run/session.js";
import type { Workspace } from "../workspace.js";

/** What a query reads, with views seen through as they are when staleness is judged. */
async function scansBehind(ws: Workspace, query: Query): Promise<Scan[]> {
  const behind = scansOf(query).map(async (scan) => {
    const node = ws.compiler.find(scan.input);
    const isView = node?.kind === "model" && node.strategy.kind === "view" && !node.clock;
    return isView ? scansOf(await ws.compiler.expanded(node.name)) : [scan];
  });
  return (await Promise.all(behind)).flat();
}

export async function incrementScans(ws: Workspace, { name }: Model, { increment }: Checkpointed): Promise<Scan[]> {
  return (await scansBehind(ws, await ws.resolve(increment))).filter(({ input }) => input !== name);
}

async function newestOf(ws: Workspace, reader: Reader, timeline: Timeline): Promise<string | null> {
  const rows = await ws.resolve(timeline.rows);
  return (await reader.rows(await ws.sql`SELECT max(_ingot_time) FROM ${rows}`)).rows[0]?.[0] ?? null;
}

async function rowsUpTo(ws: Workspace, reader: Reader, timeline: Timeline, time: string | null): Promise<Fingerprint> {
  const bound = { raw: time === null ? "false" : `_ingot_time <= TIMESTAMP ${quoteText(time)}` };
  const rows = await ws.sql`SELECT * FROM ${await ws.resolve(timeline.rows)} WHERE _ingot_time IS NULL OR ${bound}`;
  return (await reader.fingerprint(rows, { countOnly: timeline.appendOnly })).unplaced;
}

interface Resumption {
  readonly model: Model;
  readonly derivation: Checkpointed;
  readonly columns: readonly Field[];
  /** What the stored table was made from, and what this build is. */
  readonly built: Recipe | undefined;
  readonly recipe: Recipe;
}

/** Why adding to the previous output would not give what a rebuild does. */
async function objectionTo(
  { ws }: Session,
  reader: Reader,
  { derivation, built, recipe }: Resumption,
  baseline: Checkpoint,
): Promise<string | undefined> {
  if (baseline.version !== derivation.version) return "its SQL changed";
  const timed = new Set<string>();
  for (const timeline of derivation.timelines) {
    const { time = null, seen } = baseline.marks[timeline.name] ?? {};
    const now = await rowsUpTo(ws, reader, timeline, time);
    // A model that takes no delta may be the only place where rows that left its input are kept.
    const differs = timeline.asDelta ? !sameFingerprint(seen, now) : now.rows > (seen?.rows ?? 0);
    if (differs) return `${timeline.name} has late or changed rows`;
    for (const { input } of await scansBehind(ws, await ws.resolve(timeline.rows))) timed.add(input);
  }
  if (!derivation.timelines.some(({ asDelta }) => asDelta)) return undefined;
  const other = Object.keys(recipe.inputs).find(
    (input) => !timed.has(input) && recipe.inputs[input] !== built?.inputs[input],
  );
  return other && `${other} changed`;
}

function withColumns({ model, columns }: Resumption, query: Query): Query {
  const given = outputsOf(query);
  if (given.length === columns.length && columns.every(({ name }) => findNamed(given, name)))
    return conform(query, columns);
  const list = (fields: readonly Field[]): string => fields.map(({ name }) => name).join(", ");
  throw failure({
    code: "branches-differ",
    span: model.span,
    message: `${model.name} gives (${list(given)}) on top of its previous output, and (${list(columns)}) without one.`,
    help: "Give the columns the same names in both branches.",
  });
}

/** The model's next rows, and the record that goes with them. */
export async function nextCheckpoint(
  session: Session,
  reader: Reader,
  resumption: Resumption,
): Promise<{ readonly query: Query; readonly recipe: Recipe }> {
  const { ws, options } = session;
  const { model, derivation, built, recipe } = resumption;
  const marks: Record<string, Checkpoint["marks"][string]> = {};
  for (const timeline of derivation.timelines) {
    const time = await newestOf(ws, reader, timeline);
    marks[timeline.name] = { time, seen: await rowsUpTo(ws, reader, timeline, time) };
  }
  const previous = built?.checkpoint;
  const objection = options.fullRefresh
    ? "that was asked for"
    : previous && (await objectionTo(session, reader, resumption, previous));
  const baseline = objection ? undefined : previous;
  const number = (previous?.number ?? 0) + 1;
  const how = baseline ? `adds to checkpoint ${baseline.number}` : "is built from the inputs";
  ws.emit({
    kind: "note",
    message: `${model.name}: checkpoint ${number} ${how}${objection ? `, as ${objection}` : ""}.`,
  });

  const timesOf = (of: Checkpoint["marks"]): Marks =>
    Object.fromEntries(Object.entries(of).map(([name, { time }]) => [name, time]));
  const sql = await derivation.render(timesOf(marks), baseline && timesOf(baseline.marks));
  return {
    query: withColumns(resumption, await ws.resolve(sql)),
    recipe: { ...recipe, checkpoint: { number, version: derivation.version, marks } },
  };
}
