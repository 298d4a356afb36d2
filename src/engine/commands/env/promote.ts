/** Puts an environment's tables and their records in production's place. The staleness rule does the rest. */

import type { Backend } from "../../../backends/backend.js";
import { isEphemeral } from "../../../compiler/compiler.js";
import { type Diagnostic, IngotError, isError, present, wholeFile } from "../../../core/diagnostic.js";
import { descendants } from "../../../core/graph.js";
import { annotating } from "../../../core/maintain/annotations.js";
import { maintainerOf, traitsOf } from "../../../core/maintain/table.js";
import { remembering, renderingOf } from "../../../core/maintain/templates/record.js";
import { viewDefinition } from "../../../core/maintain/view.js";
import { gathersHistory } from "../../../core/model/history.js";
import type { ProjectNode } from "../../../core/model/project.js";
import { hasTemplates } from "../../../core/model/strategy.js";
import { commit, just, type Plan, type Planner, writing } from "../../../core/plan/plan.js";
import { companionTable, type TableName } from "../../../core/relation.js";
import { sameClock } from "../../../core/state/table.js";
import { CHECK_FAILED } from "../../checks/check.js";
import { guardsAmong } from "../../checks/gates.js";
import { situationOf } from "../../execute/build.js";
import { compiledOf } from "../../execute/compiled.js";
import { type Connection, connect } from "../../execute/connection.js";
import { Executor, execute } from "../../execute/executor.js";
import { voiding, watching } from "../../execute/scripts.js";
import { type Admission, admit } from "../../safety/admit.js";
import type { History } from "../../safety/history.js";
import { isMove, type Move, movesOf, refusalsFor, storedAt } from "../../safety/moves.js";
import { enrolment } from "../../safety/roster.js";
import type { Consent } from "../../state/consent.js";
import { openSession, type Session } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { hooksBesideRows } from "../run/hook-checks.js";
import { mendViews, moveTables } from "../run/moving.js";
import type { Currency } from "./built.js";
import { builtStates } from "./built.js";
import { dropEnvironment } from "./drop.js";
import { entryNamed, type Holding, listEnvironments, listing } from "./register.js";
import { keepsHistory, rowsDigest, transferOf } from "./transfer.js";

export interface Promotion {
  /** In dependency order. `partly` is a table of which a window left some partitions as the old SQL made them. */
  readonly moved: readonly { readonly name: string; readonly partly: boolean }[];
  /** Models that rest on a moved one and were not built in the environment. */
  readonly leftOut: readonly string[];
}

/** The tables that the environment holds for nodes that the project still has. */
export function heldNodes(ws: Workspace): ProjectNode[] {
  const { held } = present(ws.environment, "environment");
  const nodes = ws.graph.order.filter((name) => held.includes(name)).map(ws.compiler.node);
  return nodes.filter((node) => node.kind !== "source" && !isEphemeral(node));
}

const notBuilt = (environment: string, { name, span }: ProjectNode): Diagnostic => ({
  code: "not-built",
  span,
  model: name,
  message: `Environment ${environment} holds no ${name} that is built from its present SQL.`,
  help: `Run \`ingot run --env ${environment}\` first. Nothing was changed.`,
});

/** `stored` is production's table. */
async function wouldLoseRows(
  backend: Backend,
  node: ProjectNode,
  stored: TableName,
  holding: Holding | undefined,
): Promise<boolean> {
  if (!keepsHistory(node)) return false;
  const now = await rowsDigest(backend, stored);
  // Where each table commits alone, a promotion that was cut short may have moved it already.
  return now !== holding?.base && now !== (await rowsDigest(backend, node.table));
}

/** Whether the environment's table has all the history that production's has. */
async function carriesOn(session: Session, node: ProjectNode, history: History): Promise<boolean> {
  if (history.kind === "load") return gathersHistory(node);
  if (history.kind === "partials" && !traitsOf(node)?.helpers?.includes("partials")) return false;
  const state = await session.store.recordedWithProvenances(
    history.kind === "partials" ? companionTable(node.table, "partials") : node.table,
  );
  return (
    sameClock(state?.clock, history.clock) && (await history.starts()).every((start) => state?.partitions.has(start))
  );
}

const diverged = (environment: string, { name, span }: ProjectNode): Diagnostic => ({
  code: "diverged",
  span,
  model: name,
  message: `Production's ${name} has changed since environment ${environment} copied it, and no run could compute those rows again.`,
  help: `Run \`ingot env drop ${environment}\` and build it anew, or run the model in production. Nothing was changed.`,
});

/** `session` is production's, and `nodes` are the environment's. */
async function admitPromotion(
  ws: Workspace,
  session: Session,
  nodes: readonly ProjectNode[],
  built: ReadonlyMap<string, Currency>,
  holdings: readonly Holding[],
  moves: readonly Move[],
): Promise<Admission> {
  const { name, production } = present(ws.environment, "environment");
  const holdingOf = (node: ProjectNode): Holding | undefined => holdings.find((each) => each.node === node.name);
  const own = nodes.map((node) => production.compiler.node(node.name));
  const admission = await admit(session, own, {
    storedAt: (node) => storedAt(moves, node),
    endangers: async (node, history) =>
      !holdingOf(node)?.discarded && (await carriesOn(session, ws.compiler.node(node.name), history))
        ? undefined
        : { because: `Environment ${name} does not have them`, otherwise: `Run \`ingot env drop ${name}\`` },
  });
  const refusals = [...admission.refusals];
  for (const node of nodes.filter((each) => !refusals.some(({ model }) => model === each.name))) {
    const stored = storedAt(moves, production.compiler.node(node.name));
    if (built.get(node.name) === "not") refusals.push(notBuilt(name, node));
    else if (!session.allowed.discards(node) && (await wouldLoseRows(session.backend, node, stored, holdingOf(node))))
      refusals.push(diverged(name, node));
  }
  return { ...admission, refusals };
}

/** A view is defined anew, over production's tables. */
async function transferTo(session: Session, { name, table }: ProjectNode): Promise<Plan> {
  const { ws, backend } = session;
  const node = ws.compiler.node(name);
  if (node.kind !== "model" || maintainerOf(node).stores !== "view")
    return transferOf(session, node, table, node.table);
  const situation = situationOf(session, node, connect(ws, backend), { kind: "stale" });
  if (node.body.kind === "template") {
    const made = await renderingOf(session.store, table);
    // A view with a secret is a table.
    if (!made?.view) return transferOf(session, node, table, node.table);
    const query = await situation.templates.bind(node, wholeFile(`<view ${name}>`, made.view.sql), "unneeded");
    return [...writing([{ kind: "view", table: node.table, query }]), remembering(node.table, made)];
  }
  const { define, blank } = await viewDefinition(compiledOf(ws), node, situation);
  return define(blank);
}

/** A promotion writes production's table, so a native model's hooks run around it. */
async function hooked({ ws }: Session, { name }: ProjectNode, plan: Plan): Promise<Plan> {
  const node = ws.compiler.node(name);
  if (node.kind !== "model") return plan;
  return [...(await hooksBesideRows(ws, node, "before")), ...plan, ...(await hooksBesideRows(ws, node, "after"))];
}

/** The environment's rows must pass every check that would have kept them out of production in a build. */
async function failedChecks(ws: Workspace, nodes: readonly ProjectNode[]): Promise<Diagnostic[]> {
  const { name } = present(ws.environment, "environment");
  const [moved, found]: [Set<string>, Diagnostic[]] = [new Set(nodes.map((node) => node.name)), []];
  for (const gate of await guardsAmong(ws, () => true))
    if (gate.after.some((each) => moved.has(each))) found.push(...(await gate.run()).filter(isError));
  const help = `Mend the data or the SQL, and run \`ingot build --env ${name}\`. Nothing was changed.`;
  return found.map((each) => (each.code === CHECK_FAILED ? { ...each, help } : each));
}

/** One transaction. A copy of a table has no comments or indexes, so each gets its own again. */
function moving(session: Session, connection: Connection, nodes: readonly ProjectNode[], plan: Plan): Planner<unknown> {
  const annotated = nodes.map(({ name }) => session.ws.compiler.node(name)).filter((node) => node.kind !== "source");
  return annotated.reduce(
    (planner, node) => annotating(node, situationOf(session, node, connection, { kind: "stale" }), planner),
    just([...plan, commit]),
  );
}

type PromoteOptions = Consent & { readonly dryRun?: boolean };

async function move(ws: Workspace, { dryRun = false, adopt, discardHistory }: PromoteOptions): Promise<Promotion> {
  const { name, production, held } = present(ws.environment, "environment");
  const entries = await listEnvironments(ws);
  const entry = entryNamed(ws, entries, name);
  if (entry.promoted) {
    ws.emit({ kind: "note", message: `Environment ${name} is promoted already, but its deletion was cut short.` });
    if (!dryRun) await dropEnvironment(production, name);
    return { moved: [], leftOut: [] };
  }
  const nodes = heldNodes(ws);
  const built = await builtStates(ws, nodes);
  const consent = { dryRun, adopt, discardHistory };
  const gate = await openSession(production, consent);
  const [found, names] = [await movesOf(gate), new Set(nodes.map((node) => node.name))];
  const moves = found.filter(isMove).filter(({ model }) => names.has(model.name));
  const { refusals, claim } = await admitPromotion(ws, gate, nodes, built, entry.holdings, moves);
  const all = [...refusalsFor(found, names), ...refusals];
  if (all.length > 0) throw new IngotError(all);
  const failures = await failedChecks(ws, nodes);
  if (failures.length > 0) throw new IngotError(failures);
  for (const gone of held.filter((each) => !ws.graph.order.includes(each))) {
    const message = `The project no longer has ${gone}, so its table in environment ${name} is dropped and not promoted.`;
    ws.warn({ code: "not-promoted", message, help: "If the model is wanted, bring it back and run it." });
  }
  if (!dryRun) {
    await moveTables(gate, moves);
    const session = moves.length > 0 ? await openSession(production, consent) : gate;
    const own = nodes.map((node) => production.compiler.node(node.name));
    const plan = (
      await Promise.all(nodes.map((node) => transferTo(session, node).then((steps) => hooked(session, node, steps))))
    ).flat();
    await claim(await enrolment(session, own));
    const connection = connect(production, session.backend);
    const watched = hasTemplates(ws.project) ? connection : watching(session, connection, plan);
    await new Executor(session, watched).run(moving(session, connection, nodes, plan));
    await voiding(session);
    await mendViews(await openSession(production, consent), moves, (view) => !own.includes(view), connection.another);
    const marked = entries.map((each) => (each === entry ? { ...each, promoted: true } : each));
    await execute(session, [listing(production, marked)]);
    await dropEnvironment(production, name);
  }
  const below = descendants(ws.graph, built.keys());
  return {
    moved: nodes.map((node) => ({ name: node.name, partly: built.get(node.name) === "partly" })),
    leftOut: ws.graph.order.filter(
      (each) => below.has(each) && !built.has(each) && !isEphemeral(ws.compiler.node(each)),
    ),
  };
}

/** `ws` is opened in the environment, which is gone afterwards. On DuckDB all tables move or none does. */
export const promote = async (ws: Workspace, options: PromoteOptions = {}): Promise<Promotion> =>
  (await ws.backend()).withPinnedInputs(() => move(ws, options));
