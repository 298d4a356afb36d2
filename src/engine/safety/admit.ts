/** The one gate that `run`, `copy` and `promote` pass before their first write to any table. */

import { isEphemeral } from "../../compiler/compiler.js";
import { type Diagnostic, present } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { losesHistory } from "../../core/maintain/history.js";
import { traitsOf } from "../../core/maintain/table.js";
import type { ProjectNode, Source } from "../../core/model/project.js";
import { isKeptByKey } from "../../core/model/strategy.js";
import { homeFor, type TableName, tableKey } from "../../core/relation.js";
import { keysOfTable, loadKey, ownerKey, stateKey } from "../../core/state/keys.js";
import type { Session } from "../state/session.js";
import { type History, historiesIn, rowsOf } from "./history.js";
import {
  claimDocument,
  claimOn,
  isOfTarget,
  isOurs,
  notOurs,
  type Owner,
  ownersOf,
  recordsOf,
  takesItsName,
} from "./ownership.js";
import { overSource, sourcesByTable } from "./sources.js";

/** What a command means to do with the tables. */
export interface Intent {
  /** Where a node's rows are, if its table is first to be moved. */
  storedAt?(node: ProjectNode): TableName;
  /** Why the write would not carry this history on, and what to do about it. Undefined if it would. */
  endangers(node: ProjectNode, history: History): Promise<Danger | undefined>;
}

export interface Danger {
  readonly because: string;
  readonly otherwise: string;
}

export interface Admission {
  readonly refusals: readonly Diagnostic[];
  /** Records that the tables which were not refused are this project's. Call it before they are written. `more` are stored with that, by key. */
  claim(more?: ReadonlyMap<string, string>): Promise<void>;
}

interface Applicant {
  readonly node: ProjectNode;
  readonly owner: Owner;
  /** The sources whose rows are in its table. */
  readonly sources: readonly Source[];
}

/** Another tool's node is held to the rule only where its table is a source's, or another project's. */
const needsTitle = (session: Session, { node, owner, sources }: Applicant): boolean =>
  !isEphemeral(node) &&
  (!takesItsName(session, node) || sources.length > 0 || (owner.kind === "ingot" && !isOurs(session, owner)));

/** Projects that copy one source to one place mean the same rows. What a model built is no copy. */
async function isCopy(session: Session, { table }: ProjectNode): Promise<boolean> {
  return (await recordsOf(session, [stateKey(table), loadKey(table)])).length === 0;
}

async function trespassOf(session: Session, applicant: Applicant): Promise<Diagnostic | undefined> {
  const { node, owner, sources } = applicant;
  if (!needsTitle(session, applicant)) return undefined;
  const upstream = sources.length > 0 ? ancestors(session.ws.graph, [node.name]) : undefined;
  // A source may be declared on what a model builds, for others to read. dbt may have built that table before.
  const isForeign = owner.kind === "stranger" && !takesItsName(session, node);
  const source = sources.find(({ name }) => isForeign || upstream?.has(name));
  if (source) return overSource(node, source);
  const isFree =
    owner.kind === "nobody" ||
    (node.kind === "source"
      ? owner.kind === "ingot" && (await isCopy(session, node))
      : isOurs(session, owner) && isOfTarget(session, owner));
  const isAdopted = session.allowed.adopts(node) && !(owner.kind === "stranger" && owner.of === "other");
  return isFree || isAdopted ? undefined : notOurs(session, node, node.table, owner);
}

function hasHelpers(node: ProjectNode): boolean {
  const traits = traitsOf(node);
  return isKeptByKey(node) || Boolean(traits?.isDerived && traits.isIncremental);
}

/** A stranger's table may also have the name of a helper. */
async function helperTrespassOf(session: Session, { node }: Applicant): Promise<Diagnostic | undefined> {
  if (!hasHelpers(node) || session.allowed.adopts(node)) return undefined;
  const helpers = await session.helpersOf(node.table);
  if (helpers.length === 0) return undefined;
  const owners = await ownersOf(session, helpers);
  const [refusal] = helpers.flatMap((helper) => {
    const owner = owners.get(tableKey(helper));
    return owner?.kind === "stranger" ? notOurs(session, node, helper, owner) : [];
  });
  return refusal;
}

async function lossOf(session: Session, { node, owner }: Applicant, intent: Intent): Promise<Diagnostic | undefined> {
  const isLeftAlone = isEphemeral(node) && !(isOurs(session, owner) && isOfTarget(session, owner));
  const table = intent.storedAt?.(node) ?? node.table;
  if ((owner.kind !== "ingot" && table === node.table) || isLeftAlone || session.allowed.discards(node))
    return undefined;
  for (const history of await historiesIn(session, table)) {
    const danger = await intent.endangers(node, history);
    const rows = danger && (await rowsOf(session, { table }, history));
    if (rows) return losesHistory(node, `${rows}. ${danger.because}`, danger.otherwise);
  }
  return undefined;
}

async function claim(
  session: Session,
  applicants: readonly Applicant[],
  more: ReadonlyMap<string, string>,
): Promise<void> {
  const { declaredName, target } = session.ws.project;
  const documents = new Map(more);
  for (const { node } of applicants.filter((each) => each.node.kind !== "source" && needsTitle(session, each))) {
    const held = await claimOn(session, node.table);
    if (!held || held.project !== declaredName || held.home !== homeFor(node.table, target.schema))
      documents.set(ownerKey(node.table), claimDocument(session, node.table));
  }
  if (documents.size === 0) return;
  await session.backend.transaction(async (transaction) => {
    for (const [key, document] of documents) await transaction.putState(key, { document });
  });
}

export async function admit(session: Session, nodes: readonly ProjectNode[], intent: Intent): Promise<Admission> {
  const owners = await ownersOf(
    session,
    nodes.map(({ table }) => table),
  );
  // A table that is behind a source's view was there before the view, or was refused then.
  const sourcesIn = await sourcesByTable(
    session,
    [...owners.values()].some(({ kind }) => kind === "stranger"),
  );
  const applicants = nodes.map((node) => ({
    node,
    owner: present(owners.get(tableKey(node.table)), "owner"),
    sources: node.kind === "source" ? [] : sourcesIn(node.table),
  }));
  // One request for the records of all helper tables, and not one for each model.
  const helpers = await Promise.all(nodes.filter(hasHelpers).map(({ table }) => session.helpersOf(table)));
  session.store.prefetch(helpers.flat().flatMap(keysOfTable));
  const refusals = await Promise.all(
    applicants.map(
      async (each) =>
        (await trespassOf(session, each)) ??
        (await helperTrespassOf(session, each)) ??
        (await lossOf(session, each, intent)),
    ),
  );
  const admitted = applicants.filter((_, at) => !refusals[at]);
  return {
    refusals: refusals.flatMap((each) => each ?? []),
    claim: (more = new Map()) => claim(session, admitted, more),
  };
}
