/** Sends each model or seed to the builder for its strategy. */
import type { Model, Seed } from "../../core/model/project.js";
import type { BuildOptions, Outcome, Workspace } from "../contracts.js";
import { stateKey } from "../state/ledger.js";
import type { Session } from "./session.js";
import { type Asked, buildUnit, unitOf } from "./unit.js";
import { buildTable, buildView } from "./whole.js";

/** It is built by partition: a refused one gets this far only to be rebuilt whole. */
export const isPartitioned = async ({ compiler }: Workspace, model: Model): Promise<boolean> =>
  model.strategy.kind === "partition" && (await compiler.analysis(model.name)).refusals.length === 0;

/** A model that became ephemeral leaves no table or view behind. */
async function retire({ backend, ledger, options }: Session, { table }: Model): Promise<Outcome> {
  if (!(await ledger.record(stateKey(table))) || options.dryRun) return { status: "fresh" };
  await backend.transaction(async (transaction) => {
    await transaction.write({ kind: "drop", table });
    await ledger.put(transaction, table, undefined);
  });
  return { status: "fresh" };
}

async function buildModel(session: Session, model: Model, asked: Asked, plain: BuildOptions): Promise<Outcome> {
  const { ws } = session;
  const { kind } = model.strategy;
  if (kind === "ephemeral") return retire(session, model);
  if (kind === "load" || model.body.kind === "template")
    return (await import("../loads/build.js")).buildLoad(ws, model, plain);
  if (kind === "key") return (await import("../keys/build.js")).buildKeyed(session, model, asked);
  if (kind === "view") return buildView(session, model);
  if (!(await isPartitioned(ws, model))) return buildTable(session, model);
  const { outcome, published } = await buildUnit(session, await unitOf(ws, model), asked, model);
  session.inputs.publish(model.name, async () => published);
  return outcome;
}

export async function buildNode(session: Session, node: Model | Seed, asked: Asked): Promise<Outcome> {
  const { window, fullRefresh = false, dryRun = false, allowColumnRemoval } = session.options;
  const plain = { window, fullRefresh, dryRun, allowColumnRemoval };
  const outcome =
    node.kind === "seed"
      ? await (await import("../seed.js")).buildSeed(session.ws, node, plain)
      : await buildModel(session, node, asked, plain);
  if (outcome.status === "ran") session.inputs.publishRewritten(node);
  return outcome;
}
