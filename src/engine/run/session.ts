/** What the builders of one run share. */

import type { Backend } from "../../backends/backend.js";
import { ancestors } from "../../core/graph.js";
import type { ProjectNode } from "../../core/model/project.js";
import { companionTable } from "../../core/relation.js";
import type { Window } from "../../core/time.js";
import type { Workspace } from "../contracts.js";
import { HeldFiles } from "../files/held.js";
import { type Allowed, allowedBy, type Consent } from "../safety/consent.js";
import { censusKey, ExpiryBook } from "../state/expiry.js";
import { InputBook } from "../state/inputs.js";
import { keysOfTable, sourceKey, stateKey } from "../state/keys.js";
import { Ledger } from "../state/ledger.js";

export interface WriteOptions extends Consent {
  /** Changes nothing, and reports the most that a real run would do. */
  readonly dryRun?: boolean | undefined;
  /** With `dryRun`: print the statements too. */
  readonly statements?: boolean | undefined;
  readonly window?: Window | undefined;
  readonly fullRefresh?: boolean | undefined;
  /** Hash every row; trust no record, file time, `append_only` or `changes_within`. */
  readonly rescan?: boolean | undefined;
  /** The most days that one transaction writes. */
  readonly batchSize?: number | undefined;
  readonly perPartition?: boolean | undefined;
  readonly allowDowngrade?: boolean | undefined;
  readonly allowColumnRemoval?: boolean | undefined;
  readonly allowFullRefresh?: boolean | undefined;
}

export interface Session {
  readonly ws: Workspace;
  readonly backend: Backend;
  readonly options: WriteOptions;
  readonly ledger: Ledger;
  readonly inputs: InputBook;
  readonly expiry: ExpiryBook;
  readonly allowed: Allowed;
}

export async function openSession(ws: Workspace, options: WriteOptions): Promise<Session> {
  const allowed = allowedBy(ws, options);
  const files = new HeldFiles(ws, await ws.backend());
  const { backend } = files;
  const ledger = new Ledger(backend, ws.project.target.type !== "duckdb", options.rescan ?? false);
  const inputs = new InputBook(ws, backend, ledger, { ...options, files });
  const expiry = new ExpiryBook(ws, ledger, inputs, options.dryRun ?? false);
  return { ws, backend, options, ledger, inputs, expiry, allowed };
}

function recordKeys(ws: Workspace, node: ProjectNode): string[] {
  if (node.kind === "source") return [sourceKey(node.name), ...(node.clock ? [censusKey(ws, node)] : [])];
  const roles = node.kind === "model" && node.strategy.kind === "key" ? ["partials", "totals"] : ["partials"];
  return [...keysOfTable(node.table), ...roles.map((role) => stateKey(companionTable(node.table, role)))];
}

/** With the records of these nodes and of all that they rest on, read in one request. */
export async function sessionFor(
  ws: Workspace,
  options: WriteOptions,
  nodes: readonly ProjectNode[],
): Promise<Session> {
  const session = await openSession(ws, options);
  const read = [
    ...ancestors(
      ws.graph,
      nodes.map(({ name }) => name),
    ),
  ].map(ws.compiler.node);
  session.ledger.prefetch(read.flatMap((node) => recordKeys(ws, node)));
  return session;
}
