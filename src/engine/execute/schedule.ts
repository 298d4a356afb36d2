/** Which nodes of a run are built together, and in what order. */

import PQueue from "p-queue";
import { present } from "../../core/diagnostic.js";
import type { Graph } from "../../core/graph.js";
import { graphOf } from "../../core/graph.js";
import type { Gate } from "../checks/gates.js";

/** Nodes whose new rows become visible together, once its gates have passed. Most are one node, with no gate. */
export interface Batch {
  /** In dependency order. Not all need be in the run. */
  readonly names: readonly string[];
  readonly gates: readonly Gate[];
}

export interface Tasks {
  /** Gives the name of what failed, if what waits for it must not go on. */
  build(batch: Batch): Promise<string | undefined>;
  pass(gate: Gate): Promise<boolean>;
  skip(name: string, failedInput: string): void;
}

/** A gate joins the nodes that it guards. Whatever then lies both before and after a batch joins it too. */
function batchesOf(graph: Graph, gates: readonly Gate[]): ReadonlyMap<string, Batch> {
  const members = new Map(graph.order.map((name) => [name, [name]]));
  const firstOf = (name: string): string => present(members.get(name)?.[0], "node");
  const join = (names: readonly string[]): void => {
    const all = [...new Set(names.flatMap((name) => members.get(name) ?? []))];
    for (const name of all) members.set(name, all);
  };
  const byNode = new Map<string, Gate[]>();
  for (const gate of gates) {
    const { guards = [] } = gate;
    join(guards);
    byNode.set(guards[0] ?? "", [...(byNode.get(guards[0] ?? "") ?? []), gate]);
  }
  const gatesOf = (names: readonly string[]): Gate[] => names.flatMap((name) => byNode.get(name) ?? []);
  while (gates.length > 0) {
    const inputs = [...new Set(members.values())].map((names): [string, string[]] => {
      const read = [...names.flatMap(graph.inputsOf), ...gatesOf(names).flatMap(({ after }) => after)];
      return [firstOf(names[0] ?? ""), [...new Set(read.filter((name) => !names.includes(name)).map(firstOf))]];
    });
    const joined = graphOf(new Map(inputs));
    if (!("cycle" in joined)) break;
    join(joined.cycle);
  }
  const places = new Map(graph.order.map((name, at) => [name, at]));
  const batches = [...new Set(members.values())].map((names) => ({
    names: names.toSorted((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0)),
    gates: gatesOf(names),
  }));
  return new Map(batches.flatMap((batch) => batch.names.map((name) => [name, batch])));
}

type Task = Batch | Gate;

/** What each task waits for. A gate does not hold back a node that it needs itself. */
function waitsOf(
  graph: Graph,
  batches: ReadonlyMap<string, Batch>,
  gates: readonly Gate[],
): ReadonlyMap<Task, readonly Task[]> {
  const among = (names: readonly string[]): Batch[] => [...new Set(names.flatMap((name) => batches.get(name) ?? []))];
  const waits = new Map<Task, Task[]>();
  for (const batch of among(graph.order)) {
    const read = [...batch.names.flatMap(graph.inputsOf), ...batch.gates.flatMap(({ after }) => after)];
    waits.set(
      batch,
      among(read).filter((other) => other !== batch),
    );
  }
  for (const gate of gates) {
    waits.set(gate, among(gate.after));
    const needed = new Set<Task>(among(gate.after));
    for (const task of needed) for (const each of waits.get(task) ?? []) needed.add(each);
    for (const batch of among(gate.before)) if (!needed.has(batch)) waits.get(batch)?.push(gate);
  }
  return waits;
}

/**
 * Builds the named nodes side by side, each after all that it reads, also through nodes that are not named.
 * A failure skips only what rests on it, or with `failFast` all that has not started.
 */
export async function schedule(
  graph: Graph,
  names: ReadonlySet<string>,
  { jobs, gates, failFast }: { readonly jobs: number; readonly failFast?: boolean; readonly gates: readonly Gate[] },
  tasks: Tasks,
): Promise<void> {
  const queue = new PQueue({ concurrency: jobs });
  const isGuard = ({ guards = [] }: Gate): boolean => guards.some((name) => names.has(name));
  const batches = batchesOf(graph, gates.filter(isGuard));
  const waits = waitsOf(
    graph,
    batches,
    gates.filter((gate) => !isGuard(gate)),
  );
  const places = new Map([...waits.keys()].map((task, at) => [task, "names" in task ? at : 0]));

  /** For each task, the failure that stops what waits for it. */
  const blockers = new Map<Task, Promise<string | undefined>>();

  let firstFailure: string | undefined;

  async function perform(task: Task, failedInput: string | undefined): Promise<string | undefined> {
    const blocker = failedInput ?? (failFast ? firstFailure : undefined);
    if (blocker !== undefined) {
      if (!("names" in task)) return undefined;
      for (const name of task.names) if (names.has(name)) tasks.skip(name, blocker);
      return blocker;
    }
    const failed = "names" in task ? await tasks.build(task) : (await tasks.pass(task)) ? undefined : task.name;
    firstFailure ??= failed;
    return failed;
  }

  async function settle(task: Task): Promise<string | undefined> {
    const blocker = (await Promise.all((waits.get(task) ?? []).map((each) => blockers.get(each)))).find(Boolean);
    if (blocker !== undefined) return perform(task, blocker);
    if ("names" in task && !task.names.some((name) => names.has(name))) return undefined;
    return queue.add(() => perform(task, undefined), { priority: -(places.get(task) ?? 0) });
  }

  // None starts before all are in the map.
  for (const task of waits.keys()) blockers.set(task, Promise.resolve(task).then(settle));
  // Nothing may still be writing when the caller hears of a bug or a cancel.
  const rejected = (await Promise.allSettled(blockers.values())).find((result) => result.status === "rejected");
  if (rejected) throw rejected.reason;
}
