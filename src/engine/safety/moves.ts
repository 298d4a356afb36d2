/** A table follows its model to a new address, schema or alias. This finds the tables that have yet to, and those that cannot. */

import { isEphemeral } from "../../compiler/compiler.js";
import { namesOf } from "../../compiler/names.js";
import { defaultTable } from "../../core/address.js";
import type { DiagnosticCode } from "../../core/codes.js";
import type { Diagnostic, Span } from "../../core/diagnostic.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";
import { historyIn } from "./history.js";
import { claimOn, isOfTarget, isOurs, type Owner, ownersOf, wasBuilt, whoBuilt } from "./ownership.js";
import { type Entry, type Roster, readRoster } from "./roster.js";
import { sourcesByTable } from "./sources.js";

export interface Move {
  readonly model: Model;
  readonly from: TableName;
  /** A move that was cut short has only to drop the old table. */
  readonly isCopied: boolean;
}

/** A move that would lose rows, or take what is not the model's. */
export interface Blocked extends Omit<Move, "isCopied"> {
  readonly refusal: Diagnostic;
  /** The nodes that must not be built until it is settled. */
  readonly stops: readonly string[];
}

/** A table that a model may have had. */
interface Former {
  readonly model: Model;
  readonly from: TableName;
  readonly entry: Entry | undefined;
  /** Of `renamed_from`, where that names it. */
  readonly span: Span | undefined;
}

/** A table that was built before the roster was kept is at its address's default. */
function formerTables({ ws, allowed }: Session, roster: Roster, byNode: ByNode, model: Model): Former[] {
  const { project } = ws;
  const addresses = [{ name: model.name, span: undefined }, ...(model.renamedFrom ?? [])];
  return addresses
    .flatMap(({ name, span }): Former[] => {
      const listed = byNode.get(name.toLowerCase()) ?? [];
      const own = listed.filter((entry) => entry.project === project.name);
      const entries = allowed.adopts(model) ? listed : own;
      const usual = defaultTable(project.target.schema, name);
      if (entries.length > 0) return entries.map((entry) => ({ model, from: entry.table, entry, span }));
      return roster.has(tableKey(usual)) ? [] : [{ model, from: usual, entry: undefined, span }];
    })
    .filter(({ from }) => tableKey(from) !== tableKey(model.table));
}

type ByNode = ReadonlyMap<string, readonly Entry[]>;

function entriesByNode(roster: Roster): ByNode {
  const byNode = new Map<string, Entry[]>();
  for (const entry of [...roster.values()].filter(({ isLeft }) => !isLeft))
    byNode.set(entry.node.toLowerCase(), [...(byNode.get(entry.node.toLowerCase()) ?? []), entry]);
  return byNode;
}

function blocked({ model, from, span }: Former, code: DiagnosticCode, message: string, help: string): Blocked {
  const refusal = { code, model: model.name, span: span ?? model.span, message, help: `${help} Nothing was changed.` };
  return { model, from, refusal, stops: [model.name] };
}

async function takenBy(session: Session, former: Former, taker: ProjectNode): Promise<Blocked | undefined> {
  const { model, from, entry, span } = former;
  // Without an entry, it may always have been the table of a taker whose address gives that name too.
  const isTakersOwn =
    !entry && !span && tableKey(defaultTable(session.ws.project.target.schema, taker.name)) === tableKey(from);
  if (isTakersOwn || session.allowed.discards(model) || !(await historyIn(session, from))) return undefined;
  const message = `${tableLabel(from)} holds the history of ${model.name}, which is to move to ${tableLabel(model.table)}, but the ${taker.kind} ${taker.name} has that table now.`;
  const help = `Move ${model.name} in one run, and give its old table's name to ${taker.name} after that. Or pass --discard-history ${model.name}.`;
  return { ...blocked(former, "table-taken", message, help), stops: [model.name, taker.name] };
}

interface Scene {
  ownerOf(table: TableName): Owner | undefined;
  /** The node that is stored in a table now. */
  takerOf(table: TableName): ProjectNode | undefined;
}

async function judge(
  session: Session,
  former: Former,
  { ownerOf, takerOf }: Scene,
): Promise<Move | Blocked | undefined> {
  const { ws, allowed } = session;
  const { model, from, entry, span } = former;
  const [owner, isThere] = [ownerOf(from), ownerOf(model.table)?.kind === "ingot"];
  if (!owner || owner.kind === "nobody") return undefined;
  const isBuilt = isOurs(session, owner) && isOfTarget(session, owner) && (await wasBuilt(session, from));
  // Where nothing names it, the default table may be a namesake's in a project that has no name.
  const claim = await claimOn(session, from);
  const isKnown =
    Boolean(entry ?? span) || !claim || claim.project === ws.project.declaredName || allowed.adopts(model);
  if (!isBuilt || !isKnown) {
    // Once a model has moved, its old name is anybody's.
    if (!span || isThere) return undefined;
    const message = `${model.name} is to take over ${tableLabel(from)}, which ${whoBuilt(session, owner)}.`;
    return blocked(former, "not-ours", message, "Correct or remove renamed_from.");
  }
  const taker = takerOf(from);
  if (taker) return takenBy(session, former, taker);
  const move = { model, from, isCopied: false };
  if (!isThere) return move;
  if (allowed.discards(model) || !(await historyIn(session, from))) return undefined;
  if (!(await historyIn(session, model.table))) return move;
  const [old, now] = [tableLabel(from), tableLabel(model.table)];
  const message = `${model.name} is to carry on from ${old}, but ${now} is there too, and both hold history.`;
  const help = `To keep the history of ${old}, drop ${now}. To keep that of ${now}, drop ${old}.`;
  return blocked(former, "loses-history", message, help);
}

export const isMove = (each: Move | Blocked): each is Move => !("refusal" in each);

/** One for each model at most. `session` is production's. It asks the target only about models that have a former table. */
export async function movesOf(session: Session): Promise<(Move | Blocked)[]> {
  const { project } = session.ws;
  if (project.format !== "native") return [];
  const roster = await readRoster(session);
  const stored = new Map(
    project.nodes.flatMap((node) =>
      node.kind === "source" || isEphemeral(node) ? [] : [[tableKey(node.table), node]],
    ),
  );
  const models = [...stored.values()].filter((node) => node.kind === "model");
  const begun = models.flatMap((model): Move[] => {
    const move = roster.get(tableKey(model.table))?.move;
    return move && !namesOf(project).at(move.from) ? [{ model, ...move }] : [];
  });
  const byNode = entriesByNode(roster);
  const formers = models
    .filter((model) => !begun.some((move) => move.model === model))
    .flatMap((model) => formerTables(session, roster, byNode, model));
  if (formers.length === 0) return begun;

  const owners = await ownersOf(
    session,
    formers.flatMap(({ model, from }) => [from, model.table]),
  );
  const ownerOf: Scene["ownerOf"] = (table) => owners.get(tableKey(table));
  const sourcesIn = await sourcesByTable(
    session,
    formers.some(({ from }) => ownerOf(from)?.kind === "ingot"),
  );
  const scene: Scene = { ownerOf, takerOf: (table) => stored.get(tableKey(table)) ?? sourcesIn(table)[0] };
  const found: (Move | Blocked)[] = [...begun];
  for (const former of formers) {
    const isSettled = found.some(
      ({ model, from }) => sameName(model.name, former.model.name) || tableKey(from) === tableKey(former.from),
    );
    const verdict = isSettled ? undefined : await judge(session, former, scene);
    if (verdict) found.push(verdict);
  }
  return found;
}

/** The refusals that stop any of these nodes. */
export const refusalsFor = (found: readonly (Move | Blocked)[], names: ReadonlySet<string>): Diagnostic[] =>
  found.flatMap((each) =>
    isMove(each) ? [] : each.stops.filter((name) => names.has(name)).map((model) => ({ ...each.refusal, model })),
  );

/** Where a node's rows are, before any of these moves. */
export const storedAt = (moves: readonly Move[], { name, table }: ProjectNode): TableName =>
  moves.find(({ model, isCopied }) => model.name === name && !isCopied)?.from ?? table;
