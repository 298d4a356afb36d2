/** Gives mock rows to the real engine one partition at a time, out of order, in a schema that is dropped afterwards. */

import type { Backend } from "../../../backends/backend.js";
import { IngotError, isError, present } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import { boolean, columnNamed, derived, isNull, not, or, selectAll } from "../../../core/ir/build.js";
import { clockTime, rowInWindows } from "../../../core/ir/clock.js";
import type { Expr, Query } from "../../../core/ir/nodes.js";
import { mapScans } from "../../../core/ir/walk.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { abilitiesOf } from "../../../core/model/abilities.js";
import { loadMethodOf } from "../../../core/model/history.js";
import type { ProjectNode } from "../../../core/model/project.js";
import { companionTable, tableName } from "../../../core/relation.js";
import { formatInstant, partitionAt, windowsOf } from "../../../core/time.js";
import { buildNode } from "../../execute/build.js";
import type { Side } from "../../rows/row-diff.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { movedTo } from "../env/relocate.js";
import { preflight } from "../run/preflight.js";
import { withRecords } from "../verify/sandbox.js";
import { asTable, type Bench, undeclaredSource } from "./bench.js";

interface Arrival {
  readonly label: string;
  readonly time: number;
  readonly node: ProjectNode;
  readonly rows: Query;
}

/** Rows without a time come all at once. */
async function arrivalsOf(backend: Backend, node: ProjectNode, rows: Query): Promise<Arrival[]> {
  const { name, clock } = node;
  const { partitions, unplaced } = await backend.fingerprint(rows, { clock, countOnly: true });
  const from = derived(rows, "mock");
  const arrival = (label: string, time: number, where: Expr): Arrival => ({
    label,
    time,
    node,
    rows: selectAll(from, where),
  });
  const timed = [...partitions.keys()].map((start) =>
    arrival(
      `${name} ${formatInstant(start)}`,
      start,
      rowInWindows(from, present(clock), [partitionAt(start, present(clock).grain)]),
    ),
  );
  if (unplaced.rows === 0) return timed;
  if (!clock) return [arrival(name, 0, boolean(true))];
  const isPlaced = rowInWindows(from, clock, windowsOf(partitions.keys(), clock.grain));
  return [...timed, arrival(name, 0, or([isNull(clockTime(columnNamed(from, clock.column), clock)), not(isPlaced)]))];
}

/** Never oldest first, which is the order that any incremental model gets right. */
function shuffled(arrivals: readonly Arrival[], seed: number): Arrival[] {
  const ticket = ({ label }: Arrival): string => digest([seed, label]);
  const order = arrivals.toSorted((a, b) => (ticket(a) < ticket(b) ? -1 : 1));
  return order.every(({ time }, at) => time >= (order[at - 1]?.time ?? time)) ? order.reverse() : order;
}

let opened = 0;

export interface Feed<T> {
  /** By input. */
  readonly rows: ReadonlyMap<string, Query>;
  readonly seed: number;
  /** Gets the test's query over the finished tables. */
  inspect(result: Side, arrivals: readonly string[]): Promise<T>;
}

export async function feed<T>(
  { ws: base, query, models, inputs }: Bench,
  { rows, seed, inspect }: Feed<T>,
): Promise<T> {
  const { target, nodes } = base.project;
  // A Spark target is locked meanwhile, so what a killed run left under this name is no other run's.
  const schema = `${target.schema}__test_${++opened}`;
  const real = await (abilitiesOf(target).isEmbedded ? base.local() : base.backend());
  const backend = withRecords(real, real, real.transaction);
  const given = inputs.map(({ scan }) => ({
    scan,
    node: base.compiler.find(scan.input) ?? undeclaredSource(base, scan.input, scan.span),
  }));
  const moved = [...given.map(({ node, scan }) => asTable(node, scan.columns)), ...models].map((node, at) =>
    movedTo(node, tableName(schema, `t${at}`)),
  );
  const byName = new Map([...nodes, ...moved].map((node) => [node.name, node]));
  const ws: Workspace = { ...base.variant([...byName.values()]), backend: async () => backend, emit() {} };
  const built = moved
    .slice(given.length)
    .flatMap((node) => (node.kind === "model" ? { ...node, hooks: undefined } : []));

  // A mocked view is no longer seen through, so the clock behind it cannot bound its readers.
  const allowDowngrade = base.project.nodes.some(
    (node) => rows.has(node.name) && node.kind === "model" && maintainerOf(node).method === "whole" && !node.clock,
  );
  const refusals = (await preflight(ws, built, allowDowngrade)).diagnostics.filter(isError);
  if (refusals.length > 0) throw new IngotError(refusals);

  async function run(isLast: boolean): Promise<void> {
    const session = await openSession(ws, {});
    // What a load holds depends on how often it ran, so it runs once.
    for (const model of isLast ? built : built.filter(({ name }) => !restsOnLoad(name)))
      await buildNode(session, model, { kind: "stale" });
  }
  const restsOnLoad = (name: string): boolean =>
    built.some((model) => model.name === name && (loadMethodOf(model) || ws.graph.inputsOf(name).some(restsOnLoad)));

  async function clear(): Promise<void> {
    await real.dropSchema(schema);
    await real.dropSchema(companionTable(tableName(schema, ""), "").schema);
  }

  await clear();
  try {
    const pending: Arrival[] = [];
    for (const node of moved.slice(0, given.length)) {
      const all = present(rows.get(node.name));
      const none = selectAll(derived(all, "mock"), boolean(false));
      await backend.transaction((transaction) =>
        transaction.write({ kind: "replace-table", table: node.table, query: none }),
      );
      pending.push(...(await arrivalsOf(backend, node, all)));
    }
    const arrivals = shuffled(pending, seed);
    for (const [at, { node, rows: arrived }] of arrivals.entries()) {
      if (at > 0) await run(false);
      await backend.transaction((transaction) =>
        transaction.write({ kind: "append", table: node.table, query: arrived }),
      );
    }
    await run(true);
    const result = mapScans(query, (scan) => {
      const table = moved.find(({ name }) => name === scan.input)?.table;
      return table ? { ...scan, relation: table } : scan;
    });
    return await inspect(
      { backend, query: result },
      arrivals.map(({ label }) => label),
    );
  } finally {
    await clear();
  }
}
