/** Builds one model or seed: its maintainer is told the situation, and the executor runs what that plans. */

import { isUnder } from "../../core/maintain/helpers.js";
import { withHooks } from "../../core/maintain/hooks.js";
import type { Buildable, Method, Outcome } from "../../core/maintain/maintainer.js";
import type { Asked, Situation } from "../../core/maintain/situation.js";
import { just } from "../../core/plan/plan.js";
import type { Session } from "../state/session.js";
import { maintenance } from "./compiled.js";
import type { Connection } from "./connection.js";
import { connect } from "./connection.js";
import type { Commit } from "./executor.js";
import { Executor } from "./executor.js";
import { endScripts, watching } from "./scripts.js";
import { templatesOn } from "./templates.js";

export function situationOf(session: Session, { name }: Buildable, connection: Connection, asked: Asked): Situation {
  const { ws, options, store, inputs, expiry, backend, allowed } = session;
  return {
    flags: options,
    asked,
    discardsHistory: allowed.discards({ name }),
    isRetry: false,
    state: store,
    templates: templatesOn(ws, connection),
    sight: async (model, sql) => (await import("./sight.js")).sightOf(session, connection, model, sql),
    isTouched: (table) => session.scripts.hasNamed(table),
    describe: connection.describe,
    helpersOf: session.helpersOf,
    inputs: (scans) => inputs.of(scans, name),
    shortfall: (grain, edges) => expiry.shortfall(grain, edges),
    pieces: backend.pieces,
    versions: backend.versions,
  };
}

export interface Built extends Pick<Outcome, "work" | "helpers" | "log"> {
  readonly method: Method;
  readonly commits: readonly Commit[];
  /** Call it once readers can see the rows. It gives the commits that it made. */
  finish(): Promise<readonly Commit[]>;
}

/** The node's maintainer has another plan, for which what was not committed must be done again. */
class Retry extends Error {
  constructor(readonly node: Buildable) {
    super(`${node.name} is to be planned again.`);
  }
}

export interface Attempt {
  readonly connection: Connection;
  readonly asked: Asked;
  /** The nodes whose first plan has failed. */
  readonly retried: ReadonlySet<Buildable>;
}

export async function buildOn(
  session: Session,
  node: Buildable,
  { connection: given, asked, retried }: Attempt,
): Promise<Built> {
  const { ws, inputs, expiry } = session;
  const connection = watching(session, given, node);
  const { method, plan, recovers } = await maintenance(ws, node);
  const situation = { ...situationOf(session, node, connection, asked), isRetry: retried.has(node) };
  const executor = new Executor(session, connection, node.name);
  const planner = node.kind === "model" && node.hooks ? withHooks(node, situation, plan(situation)) : plan(situation);
  const outcome = await executor.run(planner).catch((error: unknown) => {
    endScripts(session, node);
    throw recovers?.(error) && !retried.has(node) ? new Retry(node) : error;
  });

  const { work, output, keeps, helpers, log, afterwards } = outcome;
  if (keeps) expiry.kept.set(node.name, keeps);
  if (typeof output === "function")
    inputs.publish(node.name, () => new Executor(session, connection.another()).run(output()));
  else if (output) inputs.publish(node.name, async () => output);
  else inputs.publishHashed(node, () => connection.another(), work.status === "ran");
  return {
    work,
    helpers,
    log,
    method: outcome.method ?? method,
    commits: executor.commits,
    async finish() {
      const later = new Executor(session, connection.another());
      await later.run(afterwards?.() ?? just([])).finally(() => endScripts(session, node));
      return later.commits;
    },
  };
}

/** Does the work again for each of its nodes that asks for that. */
export async function retrying<T>(
  { store }: Session,
  nodes: readonly Buildable[],
  work: (retried: ReadonlySet<Buildable>) => Promise<T>,
): Promise<T> {
  for (const retried = new Set<Buildable>(); ; ) {
    try {
      return await work(retried);
    } catch (error) {
      if (!(error instanceof Retry)) throw error;
      retried.add(error.node);
      store.reread((key) => nodes.some(({ table }) => isUnder(table, key)));
    }
  }
}

/** By itself, with each commit visible at once. */
export async function buildNode(
  session: Session,
  node: Buildable,
  asked: Asked,
  connection = connect(session.ws, session.backend),
): Promise<Built> {
  const built = await retrying(session, [node], (retried) => buildOn(session, node, { connection, asked, retried }));
  return { ...built, commits: [...built.commits, ...(await built.finish())] };
}
