/** What the builders of one run share. */

import type { Backend } from "../../backends/backend.js";
import { ancestors } from "../../core/graph.js";
import { memoized } from "../../core/lazy.js";
import type { ProjectNode } from "../../core/model/project.js";
import type { TableName } from "../../core/relation.js";
import { foldRoles, helpersOf } from "../../core/state/helpers.js";
import { keysOfTable, sourceKey, stateKey } from "../../core/state/keys.js";
import type { Window } from "../../core/time.js";
import { type Allowed, allowedBy, type Consent } from "../safety/consent.js";
import { censusKey, ExpiryBook } from "../state/expiry.js";
import { HeldFiles } from "../state/held-files.js";
import { InputBook } from "../state/inputs.js";
import { Ledger } from "../state/ledger.js";
import type { Workspace } from "../workspace.js";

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
  /** What a schema held when it was first asked for. */
  tablesIn(schema: string): Promise<readonly TableName[]>;
}

export async function openSession(ws: Workspace, options: WriteOptions): Promise<Session> {
  const allowed = allowedBy(ws, options);
  const files = new HeldFiles(ws, await ws.backend());
  const { backend } = files;
  const ledger = new Ledger(backend, ws.project.target.type !== "duckdb", options.rescan ?? false);
  const inputs = new InputBook(ws, backend, ledger, { ...options, files });
  const expiry = new ExpiryBook(ws, ledger, inputs, options.dryRun ?? false);
  return {
    ws,
    backend,
    options,
    ledger,
    inputs,
    expiry,
    allowed,
    tablesIn: memoized((schema: string) => backend.tables(schema)),
  };
}

function recordKeys(ws: Workspace, node: ProjectNode): string[] {
  if (node.kind === "source") return [sourceKey(node.name), ...(node.clock ? [censusKey(ws, node)] : [])];
  // A model that was of key grain may have left partials that hold history.
  const roles = node.kind === "model" && node.strategy.kind === "key" ? foldRoles : ["partials"];
  return [...keysOfTable(node.table), ...helpersOf(node.table, roles).map(stateKey)];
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
