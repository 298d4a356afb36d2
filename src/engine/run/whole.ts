/** Views, and tables that are built in one piece. */

import { readingOf } from "../../compiler/files/views.js";
import { digest, type Fingerprints, sameFingerprint } from "../../core/fingerprint.js";
import { conform, outputsOf } from "../../core/ir/build.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { nodesOf, scansOf } from "../../core/ir/walk.js";
import { checkedClock } from "../../core/model/clock.js";
import type { Model } from "../../core/model/project.js";
import { basisOf } from "../../core/plan/basis.js";
import { codeHash } from "../../core/plan/code-hash.js";
import { isNoMigration, migrationOf } from "../../core/plan/migration.js";
import { type Cause, causesAgainst, isMarked, type Marks, wholeDigest } from "../../core/plan/staleness.js";
import type { Write } from "../../core/plan/write.js";
import { differingPartitions, noContent, type Recipe, type TableState, withBasis } from "../../core/state/table.js";
import { type Field, sameType } from "../../core/types.js";
import { incrementScans, nextCheckpoint } from "../profiles/checkpoint.js";
import { components } from "../profiles/components.js";
import { amended, fingerprintTable } from "../state/ledger.js";
import type { Outcome, Workspace } from "../workspace.js";
import type { Session } from "./session.js";

/** Its rows can change while every input that ingot watches stays the same. */
function isUnpredictable(query: Query): boolean {
  const { exprs, froms, queries } = nodesOf(query);
  return (
    exprs.some((expr) => expr.kind === "call" && expr.volatile) ||
    froms.some((from) => from.kind === "scan" && from.relation.kind === "external") ||
    queries.some(({ kind }) => kind === "opaque")
  );
}

export function asStored(query: Query, columns: readonly Field[]): Query {
  const outputs = outputsOf(query);
  const isStored = columns.every(
    ({ name, type }, at) => outputs[at]?.name === name && sameType(type, outputs[at].type),
  );
  return isStored ? query : conform(query, columns);
}

export function marksBetween(before: Fingerprints | undefined, after: Fingerprints): Marks {
  return before && sameFingerprint(before.unplaced, after.unplaced)
    ? new Set(differingPartitions(before, after))
    : "all";
}

interface Judged {
  readonly recipe: Recipe;
  readonly causes: readonly Cause[];
  /** In a dry run: some input would be rebuilt first. */
  readonly waits: boolean;
}

async function judge(
  { ws, inputs }: Session,
  model: Model,
  query: Query,
  code: string,
  built: Recipe | undefined,
): Promise<Judged> {
  if (isUnpredictable(query)) {
    const kind = !built ? "missing" : built.code === code ? "volatile" : "code";
    return { recipe: { code, inputs: {} }, causes: [{ kind }], waits: true };
  }
  const { derivation, assumptions } = model;
  const scans = [
    ...scansOf(query),
    ...(derivation?.kind === "checkpointed" ? await incrementScans(ws, model, derivation) : []),
  ];
  const watched = [...(await inputs.of(scans.filter(({ input }) => !assumptions.ignoreChanges.includes(input))))];
  const recipe = {
    code,
    basis: basisOf(query, ws.project.target, assumptions.ignoreChanges),
    inputs: Object.fromEntries(watched.map(([name, { content }]) => [name, wholeDigest(content)])),
  };
  const waiting = watched
    .filter(([, { pending }]) => isMarked(pending))
    .map(([input]): Cause => ({ kind: "upstream", input }));
  const causes = causesAgainst(built, recipe);
  return { recipe, causes: causes.length > 0 ? causes : waiting, waits: waiting.length > 0 };
}

const planned = ({ backend, options }: Session, write: Write, causes: readonly Cause[]): Outcome => ({
  status: "ran",
  causes,
  ...(options.statements && { statements: backend.statements([write]) }),
});

/** The code hash of a table, whether it is built whole or by partition. */
export async function tableCode({ compiler }: Workspace, model: Model): Promise<string> {
  const clock = checkedClock(model, (await compiler.model(model.name)).columns);
  return codeHash(await compiler.expanded(model.name), clock, model.assumptions);
}

export async function buildTable(session: Session, model: Model): Promise<Outcome> {
  const { ws, backend, ledger, inputs, options } = session;
  const { name, table } = model;
  const [{ columns }, query] = [await ws.compiler.model(name), await ws.compiler.expanded(name)];
  const clock = checkedClock(model, columns);
  const found = await ledger.find(table, clock, columns);
  const basis = basisOf(query, ws.project.target, model.assumptions.ignoreChanges);
  const stored = found?.kind === "table" ? amended(found, (recipe) => withBasis(recipe, basis)) : undefined;
  const judged = await judge(session, model, query, await tableCode(ws, model), stored?.whole);
  const isAltered = stored && !isNoMigration(migrationOf(stored.columns, columns));
  const causes: readonly Cause[] =
    judged.causes.length > 0
      ? judged.causes
      : isAltered
        ? [{ kind: "foreign" }]
        : options.fullRefresh
          ? [{ kind: "asked" }]
          : [];

  if (stored && causes.length === 0) {
    if (stored.repaired && !options.dryRun)
      await backend.transaction((transaction) => ledger.put(transaction, table, stored));
    inputs.publish(name, async () => ({ content: stored.content }));
    return { status: "fresh" };
  }

  const write: Write = { kind: "replace-table", table, query: asStored(query, columns), layout: clock && { clock } };
  if (options.dryRun) {
    inputs.publish(name, async () => {
      if (judged.waits || !clock || model.derivation) return { content: stored?.content ?? noContent, pending: "all" };
      // Running the query tells its readers just which of their partitions are stale.
      const content = await backend.fingerprint(write.query, { clock });
      return {
        content,
        pending: marksBetween(stored?.content ?? { ...noContent, unplaced: content.unplaced }, content),
      };
    });
    return model.derivation ? { status: "ran", causes } : planned(session, write, causes);
  }

  const content = await backend.transaction(async (transaction) => {
    const { derivation } = model;
    const resumption = { model, columns, built: stored?.whole, recipe: judged.recipe };
    const next =
      derivation?.kind === "checkpointed"
        ? await nextCheckpoint(session, transaction, { ...resumption, derivation })
        : { query: derivation ? await components(ws, transaction, write.query) : write.query, recipe: judged.recipe };
    await transaction.write({ ...write, query: next.query });
    const written = await fingerprintTable(transaction, table, { columns, clock });
    const state: TableState = {
      kind: "table",
      columns,
      clock,
      whole: next.recipe,
      partitions: new Map(),
      content: written,
    };
    await ledger.put(transaction, table, state);
    return written;
  });
  inputs.publish(name, async () => ({ content, changed: marksBetween(stored?.content, content) }));
  return { status: "ran", causes };
}

/** A view's record keeps its fingerprints with the inputs that they were taken from, so an unchanged one is not read again. */
function publishView(session: Session, model: Model, query: Query, state: TableState, defined: boolean): void {
  const { backend, ledger, inputs, options } = session;
  inputs.publish(model.name, async () => {
    if (!model.clock) return options.dryRun && !defined ? { content: noContent, pending: "all" } : inputs.stored(model);
    const { recipe, causes, waits } = await judge(session, model, query, state.whole?.code ?? "", state.whole);
    if (causes.length === 0 && !options.rescan) return { content: state.content };
    if (options.dryRun && waits) return { content: state.content, pending: "all" };
    const content = await backend.fingerprint(asStored(query, state.columns), { clock: state.clock });
    const marks = marksBetween(state.content, content);
    if (options.dryRun) return { content, pending: marks };
    await backend.transaction((transaction) =>
      ledger.put(transaction, model.table, { ...state, whole: recipe, content }),
    );
    return { content, changed: marks };
  });
}

/** What a view's definition holds of an input. DuckDB reads a Delta folder as the list of files that it has now. */
async function whereabouts({ backend }: Session, { relation }: Scan): Promise<unknown> {
  if (relation.kind !== "files") return relation;
  // Listing fails where files are missing, and so does the view's build.
  const pieces = await backend.pieces(relation);
  return relation.format === "delta" ? [relation, pieces] : { ...relation, folders: undefined };
}

export interface ViewDefinition {
  readonly query: Query;
  readonly code: string;
  readonly write: Write;
  /** The record of a view that was just written. */
  readonly state: TableState;
}

export async function viewDefinition(session: Session, model: Model): Promise<ViewDefinition> {
  const { compiler } = session.ws;
  const { name, table } = model;
  const compiled = await compiler.model(name);
  const { columns } = compiled;
  const clock = checkedClock(model, columns);
  // A view with a clock is fingerprinted, so what it gives must not depend on whether other views are up to date.
  const query = clock ? await compiler.expanded(name) : compiled.query;
  const code = digest([
    codeHash(query, clock),
    await Promise.all(scansOf(query).map((scan) => whereabouts(session, scan))),
  ]);
  // No input has this name, so the fingerprints are taken when they are first needed.
  const whole = { code, inputs: { "": "" } };
  const state: TableState = { kind: "view", columns, clock, whole, partitions: new Map(), content: noContent };
  return { query, code, state, write: { kind: "view", table, query: asStored(query, columns) } };
}

export async function buildView(session: Session, model: Model): Promise<Outcome> {
  const { backend, ledger, options } = session;
  const { table } = model;
  const { query, code, write, state: blank } = await viewDefinition(session, model);
  const found = await ledger.find(table, blank.clock, blank.columns);
  const stored = found?.kind === "view" ? found : undefined;
  const reading = readingOf(table, query);
  const define = (state: TableState): Promise<void> =>
    backend.transaction(async (transaction) => {
      await transaction.write(write);
      await ledger.put(transaction, table, state);
      if (reading) await transaction.putState(reading.key, { document: reading.document });
    });

  if (stored?.whole?.code === code && !options.fullRefresh) {
    if (reading && !options.dryRun && (await ledger.record(reading.key))?.document !== reading.document)
      await define(stored);
    publishView(session, model, query, stored, true);
    return { status: "fresh" };
  }
  const state = { ...blank, content: stored?.content ?? noContent };
  const causes: Cause[] = [{ kind: !stored ? "missing" : options.fullRefresh ? "asked" : "code" }];
  publishView(session, model, query, state, !options.dryRun);
  if (options.dryRun) return planned(session, write, causes);
  await define(state);
  return { status: "ran", causes };
}
