/**
 * A SQL model that reads its previous output. Each checkpoint notes the newest time of each input and a fingerprint of
 * the rows up to it. The next run builds on it only while those rows are the same, so a late row is never missed.
 */

import { failure } from "../diagnostic.js";
import type { Fingerprint } from "../fingerprint.js";
import { noRows, sameFingerprint } from "../fingerprint.js";
import { conform, outputsOf } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import type { Checkpointed, Timeline, Watermarks } from "../model/derivation.js";
import type { Model } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import { measure, read } from "../plan/plan.js";
import { quoteText } from "../quote.js";
import type { Checkpoint } from "../state/provenance.js";
import type { Field } from "../types.js";
import { findNamed } from "../types.js";
import type { Maintainer } from "./maintainer.js";
import type { Compiled } from "./situation.js";
import type { Derive, Rebuild } from "./whole.js";
import { asWhole, wholeMaintenance } from "./whole.js";

async function* rowsUpTo({ sql, resolve }: Compiled, timeline: Timeline, time: string | null): Planner<Fingerprint> {
  const bound = { raw: time === null ? "false" : `_ingot_time <= TIMESTAMP ${quoteText(time)}` };
  const rows = await sql`SELECT * FROM ${await resolve(timeline.rows)} WHERE _ingot_time IS NULL OR ${bound}`;
  return (yield* measure(rows, { countOnly: timeline.appendOnly }))?.unplaced ?? noRows;
}

/** Why adding to the previous output would not give what a rebuild does. */
async function* objectionTo(
  compiled: Compiled,
  { version, timelines }: Checkpointed,
  { built, provenance }: Rebuild,
  baseline: Checkpoint,
): Planner<string | undefined> {
  if (baseline.version !== version) return "its SQL changed";
  const timed = new Set<string>();
  for (const timeline of timelines) {
    const { time = null, seen } = baseline.marks[timeline.name] ?? {};
    const now = yield* rowsUpTo(compiled, timeline, time);
    // A model that takes no delta may be the only place where rows that left its input are kept.
    const differs = timeline.asDelta ? !sameFingerprint(seen, now) : now.rows > (seen?.rows ?? 0);
    if (differs) return `${timeline.name} has late or changed rows`;
    for (const { input } of await compiled.scansBehind(await compiled.resolve(timeline.rows))) timed.add(input);
  }
  if (!timelines.some(({ asDelta }) => asDelta)) return undefined;
  const other = Object.keys(provenance.inputs).find(
    (input) => !timed.has(input) && provenance.inputs[input] !== built?.inputs[input],
  );
  return other && `${other} changed`;
}

function withColumns({ name, span }: Model, columns: readonly Field[], query: Query): Query {
  const given = outputsOf(query);
  if (given.length === columns.length && columns.every((column) => findNamed(given, column.name)))
    return conform(query, columns);
  const list = (fields: readonly Field[]): string => fields.map((field) => field.name).join(", ");
  throw failure({
    code: "branches-differ",
    span,
    message: `${name} gives (${list(given)}) on top of its previous output, and (${list(columns)}) without one.`,
    help: "Give the columns the same names in both branches.",
  });
}

const timesOf = (marks: Checkpoint["marks"]): Watermarks =>
  Object.fromEntries(Object.entries(marks).map(([name, { time }]) => [name, time]));

const checkpointing = (compiled: Compiled, model: Model, derivation: Checkpointed): Derive => ({
  alsoReads: async () =>
    (await compiled.scansBehind(await compiled.resolve(derivation.increment))).filter(
      ({ input }) => input !== model.name,
    ),
  async *rows(rebuild, { flags }) {
    const marks: Record<string, Checkpoint["marks"][string]> = {};
    for (const timeline of derivation.timelines) {
      const newest = yield* read(
        await compiled.sql`SELECT max(_ingot_time) FROM ${await compiled.resolve(timeline.rows)}`,
      );
      const time = newest?.rows[0]?.[0] ?? null;
      marks[timeline.name] = { time, seen: yield* rowsUpTo(compiled, timeline, time) };
    }
    const previous = rebuild.built?.checkpoint;
    const objection = flags.fullRefresh
      ? "that was asked for"
      : previous && (yield* objectionTo(compiled, derivation, rebuild, previous));
    const baseline = objection ? undefined : previous;
    const number = (previous?.number ?? 0) + 1;
    const how = baseline ? `adds to checkpoint ${baseline.number}` : "is built from the inputs";
    const message = `${model.name}: checkpoint ${number} ${how}${objection ? `, as ${objection}` : ""}.`;
    yield [flags.dryRun ? { kind: "comment", text: message } : { kind: "note", message }];

    const sql = await derivation.render(timesOf(marks), baseline && timesOf(baseline.marks));
    return {
      query: withColumns(model, outputsOf(rebuild.query), await compiled.resolve(sql)),
      provenance: { ...rebuild.provenance, checkpoint: { number, version: derivation.version, marks } },
    };
  },
});

export const byCheckpoints: Maintainer<Model & { readonly derivation: Checkpointed }> = {
  ...asWhole,
  accumulates: true,
  prepare: async (compiled, model) =>
    wholeMaintenance(compiled, model, checkpointing(compiled, model, model.derivation)),
};
