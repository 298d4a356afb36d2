/** The project's hooks around a command that builds nothing. */
import type { Ending } from "../../core/model/artifacts.js";
import { commit, scripts } from "../../core/plan/plan.js";
import { execute } from "../execute/executor.js";
import { openSession } from "../state/session.js";
import type { Workspace } from "../workspace.js";

/** A workspace that may only read runs none. */
export async function runHooks(ws: Workspace, when: "start" | "end", nodes: readonly Ending[]): Promise<void> {
  if (!ws.project.hooks || ws.access === "read" || nodes.length === 0) return;
  const statements = await ws.project.hooks(when, ws.renderContext(), nodes);
  await execute(
    await openSession(ws, {}),
    scripts(statements).flatMap((step) => [step, commit]),
  );
}
