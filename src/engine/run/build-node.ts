/** Sends each model or seed to the builder for its strategy. */
import type { Model, Seed } from "../../core/model/project.js";
import { holdsLoad, startsAnew } from "../safety/history.js";
import type { Outcome, Workspace } from "../workspace.js";
import type { Session } from "./session.js";
import { type Asked, buildUnit, unitOf } from "./unit.js";
import { buildTable, buildView } from "./whole.js";

/** It is built by partition: a refused one gets this far only to be rebuilt whole. */
export const isPartitioned = async ({ compiler }: Workspace, model: Model): Promise<boolean> =>
  model.strategy.kind === "partition" && (await compiler.analysis(model.name)).refusals.length === 0;

async function loadModel(session: Session, model: Model): Promise<Outcome> {
  const { window, fullRefresh = false, dryRun = false, allowColumnRemoval } = session.options;
  const anew = await startsAnew(session, model);
  if (anew === false) await (await import("../loads/stored-keys.js")).checkStoredKeys(session, model);
  if (anew === false && fullRefresh && (await holdsLoad(session, model.table))) {
    const message = `${model.name} keeps its history through a full refresh. --discard-history ${model.name} drops it.`;
    session.ws.emit({ kind: "note", message });
  }
  const { buildLoad } = await import("../loads/build.js");
  return buildLoad(session.ws, model, { window, fullRefresh, anew, dryRun, allowColumnRemoval });
}

async function buildModel(session: Session, model: Model, asked: Asked): Promise<Outcome> {
  const { ws } = session;
  const { kind } = model.strategy;
  if (kind === "ephemeral") return { status: "fresh" };
  if (kind === "load" || model.body.kind === "template") return loadModel(session, model);
  if (kind === "key") return (await import("../keys/build.js")).buildKeyed(session, model, asked);
  if (kind === "view") return buildView(session, model);
  if (!(await isPartitioned(ws, model))) return buildTable(session, model);
  const { outcome, published } = await buildUnit(session, await unitOf(ws, model), asked, model);
  session.inputs.publish(model.name, async () => published);
  return outcome;
}

export async function buildNode(session: Session, node: Model | Seed, asked: Asked): Promise<Outcome> {
  const outcome =
    node.kind === "seed"
      ? await (await import("../seed.js")).buildSeed(session, node)
      : await buildModel(session, node, asked);
  if (outcome.status === "ran") session.inputs.publishRewritten(node);
  return outcome;
}
