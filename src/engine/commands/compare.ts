/** Compares what two targets hold for the same models. */

import { isEphemeral } from "../../compiler/compiler.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { ProjectNode } from "../../core/model/project.js";
import { diffRows, isSame, type RowDiff, type Side } from "../rows/row-diff.js";
import type { Workspace } from "../workspace.js";
import { eachNode, type Failed } from "./each-node.js";

type Verdict =
  | { readonly status: "same" | "different"; readonly diff: RowDiff }
  /** `on` names the targets that lack it. */
  | { readonly status: "missing"; readonly on: readonly string[] };

export type Comparison = { readonly name: string } & (Verdict | Failed);

/** What is stored, whatever the model says by now. */
async function sideOf(ws: Workspace, name: string): Promise<Side | undefined> {
  const [node, backend] = [ws.compiler.find(name), await ws.backend()];
  if (node?.kind === "source") {
    const query = await ws.read(name);
    return query && { backend, query };
  }
  const found = node && (await backend.describe(node.table));
  return found && { backend, query: selectAll(scan(node.table, found.columns)) };
}

function placeOf(ws: Workspace, other: Workspace): string {
  if (other.environment?.production === ws) return "production";
  return ws.environment?.production === other ? ws.environment.name : ws.project.target.name;
}

async function compareNode(a: Workspace, b: Workspace, { name, clock }: ProjectNode): Promise<Verdict> {
  const [left, right] = await Promise.all([sideOf(a, name), sideOf(b, name)]);
  if (!left || !right) {
    return { status: "missing", on: [left ? [] : placeOf(a, b), right ? [] : placeOf(b, a)].flat() };
  }
  const diff = await diffRows(a, left, right, { clock });
  return { status: isSame(diff) ? "same" : "different", diff };
}

/** Ephemeral nodes hold nothing, and are left out. */
export async function compareTargets(
  a: Workspace,
  b: Workspace,
  { nodes, jobs }: { readonly nodes: readonly ProjectNode[]; readonly jobs?: number | undefined },
): Promise<Comparison[]> {
  await Promise.all([a.backend(), b.backend()]);
  return eachNode(
    a,
    nodes.filter((node) => !isEphemeral(node)),
    { jobs, work: (node) => compareNode(a, b, node) },
  );
}
