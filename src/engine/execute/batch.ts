/** Check, then publish: the nodes of a batch are built where nobody sees them, and stay there unless its gates pass. */

import type { Diagnostic } from "../../core/diagnostic.js";
import { IngotError, isError, present } from "../../core/diagnostic.js";
import type { Buildable } from "../../core/maintain/maintainer.js";
import type { Asked } from "../../core/maintain/situation.js";
import { CHECK_FAILED } from "../checks/check.js";
import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import type { Built } from "./build.js";
import { buildOn, retrying } from "./build.js";
import { hold } from "./held.js";
import type { Batch } from "./schedule.js";

export interface Member {
  readonly node: Buildable;
  readonly asked: Asked;
}

export interface BatchResult {
  /** Those that were built, in order. Their rows are published only if nothing failed. */
  readonly built: ReadonlyMap<Buildable, Built>;
  /** The node or the gate that failed. */
  readonly failed?: string | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

export interface BatchWork {
  readonly batch: Batch;
  readonly members: readonly Member[];
  /** Called before each member is planned. It throws if that must not be. */
  start(node: Buildable): Promise<void>;
}

async function attempt(
  session: Session,
  { batch, members, start }: BatchWork,
  retried: ReadonlySet<Buildable>,
): Promise<BatchResult> {
  const { ws } = session;
  const connection = hold(session);
  const built = new Map<Buildable, Built>();
  const diagnostics: Diagnostic[] = [];
  let current = members[0]?.node;
  try {
    for (const name of batch.names) {
      const member = members.find(({ node }) => node.name === name);
      if (member) {
        current = member.node;
        await start(current);
        built.set(current, await buildOn(session, current, { connection, asked: member.asked, retried }));
      }
      ws.compiler.drafts.set(name, connection);
    }
    let failed: string | undefined;
    for (const gate of batch.gates) {
      const found = await gate.run();
      diagnostics.push(...found);
      if (found.some(isError)) failed ??= gate.name;
      // A statement that failed may have spoilt the transaction.
      if (found.some((each) => isError(each) && each.code !== CHECK_FAILED)) break;
    }
    if (failed !== undefined) return { built, failed, diagnostics };
    await connection.publish();
    for (const each of built.values()) await each.finish();
    return { built, diagnostics };
  } catch (error) {
    const node = present(current, "node");
    return { built, failed: node.name, diagnostics: [...diagnostics, ...faultsOf(ws, node, error)] };
  } finally {
    await connection.rollBack();
    for (const name of batch.names) ws.compiler.drafts.delete(name);
  }
}

/** What a node's failure tells the user. A bug or a cancel is thrown again. */
export function faultsOf({ signal }: Workspace, { name, span }: Buildable, error: unknown): Diagnostic[] {
  if (!(error instanceof IngotError) || signal?.aborted) throw error;
  return error.diagnostics.map((each) => ({ ...each, span: each.span ?? span, model: name }));
}

export const buildBatch = (session: Session, work: BatchWork): Promise<BatchResult> =>
  retrying(
    session,
    work.members.map(({ node }) => node),
    (retried) => attempt(session, work, retried),
  );
