/** What one test runs: its query, the models that are computed for it, and the inputs that are mocked or empty. */

import { namesOf } from "../../../compiler/names.js";
import { isAway } from "../../../compiler/sources.js";
import { lineageOf } from "../../../core/algebra/lineage.js";
import { failure, hasCode, IngotError, present, type Span } from "../../../core/diagnostic.js";
import { descendants } from "../../../core/graph.js";
import type { Query, Scan } from "../../../core/ir/nodes.js";
import { scansOf } from "../../../core/ir/walk.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { UnitTest } from "../../../core/model/assertions.js";
import type { Model, ProjectNode, Source } from "../../../core/model/project.js";
import { tableKey, tableName } from "../../../core/relation.js";
import type { Catalog } from "../../../core/resolve/catalog.js";
import { didYouMean } from "../../../core/suggest.js";
import { type Field, findNamed, typeText } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";
import { ownColumns, refuseFractions, refuseUnknownColumns, type Written, written } from "./mock-rows.js";

export interface Input {
  readonly scan: Scan;
  /** Absent for an input that is empty. */
  readonly rows: Written | undefined;
  /** The columns that are read, or that place a row in time, and that the mock does not give. */
  readonly omitted: readonly string[];
}

export interface Bench {
  /** On a project in which each mocked node is a plain table. */
  readonly ws: Workspace;
  readonly query: Query;
  /** In dependency order. */
  readonly models: readonly Model[];
  readonly inputs: readonly Input[];
}

/** A table that is no node of the project. */
export function undeclaredSource({ project }: Workspace, name: string, span: Span): Source {
  const table = namesOf(project).table(name.split(".")) ?? tableName(project.target.schema, name);
  return { kind: "source", name, table, span, tags: [], columns: [], appendOnly: false };
}

function asSource({ name, table, span, clock }: ProjectNode, columns: readonly Field[]): Source {
  const declared = columns.map((column) => ({ name: column.name, type: typeText(column.type), span }));
  return { kind: "source", name, table, span, clock, tags: [], columns: declared, appendOnly: false };
}

/** The node as a table that anything may fill. A model keeps its SQL, from which its readers' reach is proved. */
export function asTable(node: ProjectNode, columns: readonly Field[]): ProjectNode {
  if (node.kind === "source") return { ...asSource(node, columns), keyRecurrence: node.keyRecurrence };
  if (node.kind === "seed") return { ...node, ephemeral: false };
  if (node.body.kind === "template") return asSource(node, columns);
  return maintainerOf(node).stores !== "table" ? { ...node, strategy: { kind: "table" } } : node;
}

/** A test needs no data: where the columns of a node cannot be known, its mock supplies them. */
async function mockedNode(ws: Workspace, node: ProjectNode, rows: Written): Promise<ProjectNode> {
  const known = await ws.columnsOf(node.name).catch((error: unknown) => {
    if (isAway(error) || hasCode(error, "unknown-table")) return undefined;
    if (error instanceof IngotError && ws.project.format === "dbt") return undefined;
    throw error;
  });
  if (!known) return asSource(node, ownColumns(rows));
  const untyped = ownColumns(rows).filter(({ name }) => findNamed(node.columns, name) && !findNamed(known, name));
  return asTable(node, [...known, ...untyped]);
}

const withNodes = (ws: Workspace, nodes: readonly ProjectNode[]): Workspace =>
  ws.variant([...new Map([...ws.project.nodes, ...nodes].map((node) => [node.name, node])).values()]);

/** Rendered SQL names tables, so another node with the table of a mocked one would be read in its place. */
function twinsAside({ project }: Workspace, mocked: readonly ProjectNode[]): ProjectNode[] {
  const tables = new Set(mocked.map(({ table }) => tableKey(table)));
  return project.nodes
    .filter((node) => tables.has(tableKey(node.table)) && !mocked.includes(node))
    .map((node) => ({ ...node, table: { ...node.table, name: `${node.name} (not mocked)` } }));
}

/** The test's query, and the models that it names. A mock of a model that reads itself stands for that read alone. */
async function bodyOf(ws: Workspace, { body }: UnitTest, isMocked: (name: string) => boolean) {
  const { compiler } = ws;
  const named = new Set<string>();
  if (body.kind === "template") return { named, query: await ws.resolve((await body.render(ws.renderContext())).sql) };
  const catalog: Catalog = {
    ...compiler.catalog,
    async table(reference) {
      const binding = await compiler.catalog.table(reference).catch((error: unknown) => {
        if (!hasCode(error, "unknown-cte")) throw error;
        throw new IngotError(error.diagnostics.map((each) => ({ ...each, span: reference.span })));
      });
      const node = binding.kind === "stored" ? compiler.find(binding.input) : undefined;
      if (node?.kind !== "model") return binding;
      named.add(node.name);
      const { query } = await compiler.model(node.name);
      const readsItsMock = isMocked(node.name) && scansOf(query).some(({ input }) => input === node.name);
      return readsItsMock ? { kind: "inline", cte: { name: node.table.name, query } } : binding;
    },
  };
  return { named, query: await ws.frontEnd.resolve(body.sql, catalog) };
}

/** The query and, below it, the SQL of each model that is to be computed. */
async function trace(ws: Workspace, query: Query, isComputed: (name: string) => boolean) {
  const [queries, computed] = [[query], new Set<string>()];
  for (const each of queries) {
    for (const { input } of scansOf(each)) {
      if (computed.has(input) || ws.compiler.find(input)?.kind !== "model" || !isComputed(input)) continue;
      computed.add(input);
      queries.push((await ws.compiler.model(input)).query);
    }
  }
  const isInput = ({ input, relation }: Scan): boolean => !computed.has(input) && relation.kind !== "external";
  return { queries, computed, scans: queries.flatMap(scansOf).filter(isInput) };
}

function inputsOf(queries: readonly Query[], scans: readonly Scan[], mocks: ReadonlyMap<string, Written>): Input[] {
  const used = new Set(queries.flatMap((query) => [...lineageOf(query).used]));
  return [...new Set(scans.map(({ input }) => input))].map((name) => {
    const own = scans.filter(({ input }) => input === name);
    const [scan, rows] = [present(own.find(({ clock }) => clock) ?? own[0]), mocks.get(name)];
    const read = own.flatMap(({ columns }) => columns.filter((column) => used.has(column)));
    const needed = new Set([...read.map((column) => column.name), ...(scan.clock ? [scan.clock.column] : [])]);
    const given = rows && "columns" in rows && rows.count > 0 ? rows.columns : undefined;
    return { scan, rows, omitted: given ? [...needed].filter((column) => !findNamed(given, column)) : [] };
  });
}

export async function benchFor(project: Workspace, test: UnitTest): Promise<Bench> {
  const given = await Promise.all(
    test.mocks.map(async ({ input, rows, span }) => ({
      node: project.compiler.find(input) ?? undeclaredSource(project, input, span),
      rows: await written(project, rows),
      span,
    })),
  );
  const mocks = new Map(given.map(({ node, rows }) => [node.name, rows]));
  // Upstream first, since a mock may be what gives a later one its types.
  const position = ({ node }: (typeof given)[number]): number => project.graph.order.indexOf(node.name);
  const mocked = given.map(({ node }) => node);
  let ws = withNodes(project, [...(test.body.kind === "template" ? twinsAside(project, mocked) : []), ...mocked]);
  for (const { node, rows } of given.toSorted((a, b) => position(a) - position(b)))
    ws = withNodes(ws, [await mockedNode(ws, node, rows)]);

  const { query, named } = await bodyOf(ws, test, (name) => mocks.has(name));
  const direct = await trace(ws, query, (name) => named.has(name) && !mocks.has(name));
  // An input without a mock is empty, unless it is the only way to some mock.
  const distant = [...mocks.keys()].filter((name) => !direct.scans.some(({ input }) => input === name));
  const between = descendants(ws.graph, test.model ? [] : distant);
  const { queries, computed, scans } = await trace(
    ws,
    query,
    (name) => (named.has(name) || between.has(name)) && !mocks.has(name),
  );

  const inputs = inputsOf(queries, scans, mocks);
  for (const { node, rows, span } of given) {
    const input = inputs.find(({ scan }) => scan.input === node.name);
    if (input) refuseUnknownColumns(rows, input.scan.columns, node.name, span);
    if (input && !test.model) refuseFractions(rows, input.scan.columns, node.name, span);
    // A dbt model may mention an input in a branch that the test does not take.
    if (input || test.model) continue;
    const names = inputs.map(({ scan }) => scan.input);
    throw failure({
      code: "unknown-test-input",
      span,
      message: `Test ${test.name} mocks ${node.name}, which it never reads.`,
      help: `${didYouMean(node.name, names)}It reads ${names.join(", ") || "no table"}.`,
    });
  }
  const models = ws.graph.order.filter((name) => computed.has(name)).map(ws.compiler.node);
  return { ws, query, models: models.filter((node) => node.kind === "model"), inputs };
}
