/** Puts an environment's tables and their records in production's place. The staleness rule does the rest. */
import type { Backend } from "../../backends/backend.js";
import { type Diagnostic, IngotError, present } from "../../core/diagnostic.js";
import { descendants } from "../../core/graph.js";
import type { ProjectNode } from "../../core/model/project.js";
import { isEphemeral } from "../compile/compiler.js";
import type { Workspace } from "../contracts.js";
import { openSession } from "../run/session.js";
import { viewDefinition } from "../run/whole.js";
import { type Built, builtStates } from "./built.js";
import { dropEnvironment } from "./drop.js";
import { entryNamed, type Holding, listEnvironments } from "./register.js";
import { keepsHistory, rowsDigest, type Transfer, transfersOf } from "./transfer.js";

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

async function wouldLoseRows(backend: Backend, node: ProjectNode, holding: Holding | undefined): Promise<boolean> {
  if (!keepsHistory(node)) return false;
  const now = await rowsDigest(backend, present(node.usualTable, "table"));
  // Where each table commits alone, a promotion that was cut short may have moved it already.
  return now !== holding?.base && now !== (await rowsDigest(backend, node.table));
}

const diverged = (environment: string, { name, span }: ProjectNode): Diagnostic => ({
  code: "diverged",
  span,
  model: name,
  message: `Production's ${name} has changed since environment ${environment} copied it, and no run could compute those rows again.`,
  help: `Run \`ingot env drop ${environment}\` and build it anew, or run the model in production. Nothing was changed.`,
});

async function refuseUnfit(
  ws: Workspace,
  nodes: readonly ProjectNode[],
  built: ReadonlyMap<string, Built>,
): Promise<void> {
  const { name } = present(ws.environment, "environment");
  const { holdings } = entryNamed(ws, await listEnvironments(ws), name);
  const refusals: Diagnostic[] = [];
  for (const node of nodes) {
    const holding = holdings.find((each) => each.node === node.name);
    if (built.get(node.name) === "not") refusals.push(notBuilt(name, node));
    else if (await wouldLoseRows(await ws.backend(), node, holding)) refusals.push(diverged(name, node));
  }
  if (refusals.length > 0) throw new IngotError(refusals);
}

/** A view is defined anew, over production's tables. */
async function transfersTo(production: Workspace, { name, table }: ProjectNode): Promise<Transfer[]> {
  const [node, session] = [production.compiler.node(name), await openSession(production, {})];
  if (node.kind !== "model" || node.strategy.kind !== "view")
    return transfersOf(session.backend, node, table, node.table);
  const { write, state } = await viewDefinition(session, node);
  return [
    async (transaction) => {
      await transaction.write(write);
      await session.ledger.put(transaction, node.table, state);
    },
  ];
}

/** `ws` is opened in the environment, which is gone afterwards. On DuckDB all tables move or none does. */
export async function promote(
  ws: Workspace,
  { dryRun = false }: { readonly dryRun?: boolean } = {},
): Promise<Promotion> {
  const { name, production, held } = present(ws.environment, "environment");
  const nodes = heldNodes(ws);
  const built = await builtStates(ws, nodes);
  await refuseUnfit(ws, nodes, built);
  for (const gone of held.filter((each) => !ws.graph.order.includes(each))) {
    const message = `The project no longer has ${gone}, so its table in environment ${name} is dropped and not promoted.`;
    ws.warn({ code: "not-promoted", message, help: "If the model is wanted, bring it back and run it." });
  }
  if (!dryRun) {
    const transfers = (await Promise.all(nodes.map((node) => transfersTo(production, node)))).flat();
    await (await ws.backend()).transaction(async (transaction) => {
      for (const transfer of transfers) await transfer(transaction);
    });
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
