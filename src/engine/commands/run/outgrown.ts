/** A database file takes a newer storage version only while it is closed. So the run stops short, and then goes on. */

import { OUTGROWN_STORAGE } from "../../../backends/embedded/storage-version.js";
import { isError } from "../../../core/diagnostic.js";
import type { Workspace } from "../../workspace.js";
import type { NodeResult, RunResult } from "./report.js";

const isDone = ({ status }: NodeResult): boolean => status === "ran" || status === "fresh";

/** `attempt` builds the nodes of the run that are not `done`. It starts from what is stored, as a later run would. */
export async function raisingStorage(
  ws: Workspace,
  attempt: (done: ReadonlySet<string>) => Promise<RunResult>,
): Promise<RunResult> {
  const first = await attempt(new Set());
  const cause = first.diagnostics.find(({ code }) => code === OUTGROWN_STORAGE);
  const { unlocked, schemas } = await ws.backend();
  if (!cause || !unlocked) return first;
  ws.emit({ kind: "note", message: "Raising the storage version of the database, to build the rest." });
  await unlocked("exclusive", async () => {});
  // Any question opens the file again, which must come before the second attempt pins its inputs.
  await schemas();
  ws.warn({
    code: "raised-storage",
    model: cause.model,
    span: cause.span,
    message: `The database now has the storage version of DuckDB 2.0, which 1.5 cannot open. ${cause.message}`,
    help: "Read it with DuckDB 2.0. In a target with `settings: {storage_compatibility_version: v1.5.0}`, such a model fails instead.",
  });
  for (const { name } of first.nodes.filter((node) => !isDone(node))) ws.compiler.unbuilt.add(name);
  const second = await attempt(new Set(first.nodes.filter(isDone).map(({ name }) => name)));
  const nodes = first.nodes.map((node) =>
    isDone(node) ? node : (second.nodes.find(({ name }) => name === node.name) ?? node),
  );
  return {
    ...second,
    nodes,
    diagnostics: [...first.diagnostics.filter((each) => !isError(each)), ...second.diagnostics],
    leftOut: [...new Set([...first.leftOut, ...second.leftOut])].filter((name) =>
      nodes.every((node) => node.name !== name),
    ),
  };
}
