import PQueue from "p-queue";
import { type Diagnostic, IngotError } from "../../core/diagnostic.js";
import type { Workspace } from "../workspace.js";

export interface Failed {
  readonly status: "failed";
  readonly diagnostics: readonly Diagnostic[];
}

export interface NodeWork<Node, Result> {
  readonly jobs?: number | undefined;
  work(node: Node): Promise<Result>;
}

const DEFAULT_JOBS = 4;

/** Works on nodes that do not depend on one another's results. One that fails stops no other. */
export async function eachNode<Node extends { readonly name: string }, Result extends { readonly status: string }>(
  ws: Workspace,
  nodes: readonly Node[],
  { jobs = ws.project.jobs ?? DEFAULT_JOBS, work }: NodeWork<Node, Result>,
): Promise<({ readonly name: string } & (Result | Failed))[]> {
  async function attempt(node: Node): Promise<{ readonly name: string } & (Result | Failed)> {
    const [model, started] = [node.name, performance.now()];
    const finish = (status: string): void =>
      ws.emit({ kind: "finished", model, status, summary: "", seconds: (performance.now() - started) / 1000 });
    ws.signal?.throwIfAborted();
    ws.emit({ kind: "started", model });
    try {
      const result = await work(node);
      finish(result.status);
      return { name: model, ...result };
    } catch (error) {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      finish("failed");
      return { name: model, status: "failed", diagnostics: error.diagnostics.map((each) => ({ ...each, model })) };
    }
  }

  ws.emit({ kind: "planned", models: nodes.map(({ name }) => name) });
  const queue = new PQueue({ concurrency: jobs });
  return queue.addAll(nodes.map((node) => () => attempt(node))).finally(() => queue.onIdle());
}
