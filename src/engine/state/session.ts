/** What one command knows of its target: the records, and what each input holds. */

import type { Backend } from "../../backends/backend.js";
import { ancestors } from "../../core/graph.js";
import { memoized } from "../../core/lazy.js";
import { helpedBy, helpersOf } from "../../core/maintain/helpers.js";
import type { Flags } from "../../core/maintain/situation.js";
import { maintainerOf } from "../../core/maintain/table.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { ProjectNode } from "../../core/model/project.js";
import { companionTable, type TableName } from "../../core/relation.js";
import { keysOfTable, rosterKey, sourceKey, stateKey } from "../../core/state/keys.js";
import type { Workspace } from "../workspace.js";
import { censusKey } from "./census.js";
import type { Allowed, Consent } from "./consent.js";
import { allowedBy } from "./consent.js";
import { ExpiryBook } from "./expiry.js";
import { HeldFiles } from "./held-files.js";
import { InputBook } from "./inputs.js";
import { ScriptBook } from "./scripts.js";
import { StateStore } from "./store.js";

export interface WriteOptions extends Consent, Flags {
  readonly allowDowngrade?: boolean | undefined;
}

export interface Session {
  readonly ws: Workspace;
  readonly backend: Backend;
  readonly options: WriteOptions;
  readonly store: StateStore;
  readonly inputs: InputBook;
  readonly expiry: ExpiryBook;
  readonly allowed: Allowed;
  readonly scripts: ScriptBook;
  /** What a schema held when it was first asked for. */
  tablesIn(schema: string): Promise<readonly TableName[]>;
  /** The tables that had the name of one of its helpers then. */
  helpersOf(table: TableName): Promise<readonly TableName[]>;
}

export async function openSession(ws: Workspace, options: WriteOptions): Promise<Session> {
  const allowed = allowedBy(ws, options);
  const files = new HeldFiles(ws, await ws.backend());
  const { backend } = files;
  const store = new StateStore(backend, abilitiesOf(ws.project.target), options.rescan ?? false);
  const scripts = new ScriptBook();
  const inputs = new InputBook(ws, backend, store, { ...options, files, scripts });
  const expiry = new ExpiryBook(ws, store, inputs, options.dryRun ?? false);
  const tablesIn = memoized((schema: string) => backend.tables(schema));
  const byOwner = memoized(async (schema: string) => {
    const helpers = new Map<string | undefined, TableName[]>();
    for (const table of await tablesIn(schema)) {
      const owner = helpedBy(table)?.toLowerCase();
      helpers.set(owner, [...(helpers.get(owner) ?? []), table]);
    }
    return helpers;
  });
  const helpers = async (table: TableName): Promise<readonly TableName[]> =>
    (await byOwner(companionTable(table, "").schema)).get(table.name.toLowerCase()) ?? [];
  return {
    ws,
    backend,
    options,
    store,
    inputs,
    expiry,
    allowed,
    scripts,

    tablesIn,
    helpersOf: helpers,
  };
}

function recordKeys(ws: Workspace, node: ProjectNode): string[] {
  if (node.kind === "source") return [sourceKey(node.name), ...(node.clock ? [censusKey(ws, node)] : [])];
  // A model that was of key grain may have left partials that hold history.
  const { helpers = ["partials"] } = maintainerOf(node);
  return [...keysOfTable(node.table), ...helpersOf(node.table, helpers).map(stateKey)];
}

/** With the records of these nodes and of all that they rest on, read in one request. */
export async function sessionFor(
  ws: Workspace,
  options: WriteOptions,
  nodes: readonly ProjectNode[],
): Promise<Session> {
  const session = await openSession(ws, options);
  const names = nodes.map(({ name }) => name);
  const keys = [...ancestors(ws.graph, names)].flatMap((name) => recordKeys(ws, ws.compiler.node(name)));
  session.store.prefetch([...keys, rosterKey(ws.project.target.schema)]);
  return session;
}
