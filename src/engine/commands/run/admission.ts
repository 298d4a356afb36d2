/** What a run asks of the gate: an edit must not turn a table that holds history into one that is rebuilt. */

import { NEEDS_INPUTS } from "../../../compiler/compiled.js";
import { hasCode } from "../../../core/diagnostic.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { gathersHistory } from "../../../core/model/history.js";
import type { Model, ProjectNode } from "../../../core/model/project.js";
import { sameClock } from "../../../core/state/table.js";
import { maintenance } from "../../execute/compiled.js";
import type { Admission, Danger } from "../../safety/admit.js";
import { admit } from "../../safety/admit.js";
import type { History } from "../../safety/history.js";
import { leftoverReads } from "../../safety/sources.js";
import type { Session } from "../../state/session.js";

async function carriesOn({ ws }: Session, model: Model, history: History): Promise<boolean> {
  if (history.kind === "load") return gathersHistory(model);
  try {
    const { method, unit } = await maintenance(ws, model);
    return method === history.kind && sameClock(history.clock, unit?.clock);
  } catch (error) {
    // A model that cannot be compiled before its inputs are built is taken at its word.
    if (!hasCode(error, NEEDS_INPUTS)) throw error;
    return maintainerOf(model).method === history.kind;
  }
}

export async function admitRun(session: Session, nodes: readonly ProjectNode[]): Promise<Admission> {
  const endangers = async (node: ProjectNode, history: History): Promise<Danger | undefined> =>
    node.kind === "model" && (await carriesOn(session, node, history))
      ? undefined
      : {
          because: `As ${node.name} is now, a run would replace it`,
          otherwise: "Undo the edit and give the new SQL another name",
        };
  const [admission, leftovers] = await Promise.all([
    admit(session, nodes, { endangers }),
    leftoverReads(
      session,
      nodes.filter((node) => node.kind === "model"),
    ),
  ]);
  return { ...admission, refusals: [...admission.refusals, ...leftovers] };
}
