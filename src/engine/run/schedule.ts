import PQueue from "p-queue";
import type { Diagnostic } from "../../core/diagnostic.js";
import type { Graph } from "../../core/graph.js";

/** A step between nodes, such as a data check. It is left out if a node that it waits for fails. */
export interface Gate {
  readonly name: string;
  readonly after: readonly string[];
  /** The nodes that wait for it, and that are skipped if it finds an error. */
  readonly before: readonly string[];
  run(): Promise<readonly Diagnostic[]>;
}

export interface Tasks {
  readonly gates: readonly Gate[];
  /** Whether what waits for the node or the gate may go on. */
  run(step: Step): Promise<boolean>;
  skip(name: string, failedInput: string): void;
}

type Step = string | Gate;

/** What each step waits for. A gate does not hold back a node that it needs itself. */
function waitsOf(graph: Graph, gates: readonly Gate[]): ReadonlyMap<Step, readonly Step[]> {
  const waits = new Map<Step, Step[]>(graph.order.map((name) => [name, [...graph.inputsOf(name)]]));
  for (const gate of gates) {
    waits.set(gate, [...gate.after]);
    const needed = new Set<Step>(gate.after);
    for (const step of needed) for (const each of waits.get(step) ?? []) needed.add(each);
    for (const name of gate.before) if (!needed.has(name)) waits.get(name)?.push(gate);
  }
  return waits;
}

/**
 * Runs the named nodes side by side, each after all that it reads, also through nodes that are not named.
 * A failure skips only what rests on it.
 */
export async function schedule(graph: Graph, names: ReadonlySet<string>, jobs: number, tasks: Tasks): Promise<void> {
  const queue = new PQueue({ concurrency: jobs });
  const waits = waitsOf(graph, tasks.gates);
  const positions = new Map<Step, number>(graph.order.map((name, position) => [name, position]));

  /** For each step, the failure that stops what waits for it. */
  const blockers = new Map<Step, Promise<string | undefined>>();

  async function settle(step: Step): Promise<string | undefined> {
    const blocker = (await Promise.all((waits.get(step) ?? []).map((each) => blockers.get(each)))).find(Boolean);
    const isNode = typeof step === "string";
    if (isNode && !names.has(step)) return blocker;
    if (blocker === undefined) {
      const passed = await queue.add(() => tasks.run(step), { priority: -(positions.get(step) ?? 0) });
      return passed ? undefined : isNode ? step : step.name;
    }
    if (!isNode) return undefined;
    tasks.skip(step, blocker);
    return blocker;
  }

  // None starts before all are in the map.
  for (const step of waits.keys()) blockers.set(step, Promise.resolve(step).then(settle));
  // Nothing may still be writing when the caller hears of a bug or a cancel.
  const rejected = (await Promise.allSettled(blockers.values())).find((result) => result.status === "rejected");
  if (rejected) throw rejected.reason;
}
