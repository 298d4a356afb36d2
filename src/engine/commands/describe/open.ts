/** A workspace whose target is a description. It needs only the project's files, and opens no target and no source. */

import type { Backend } from "../../../backends/backend.js";
import { columnsOfText } from "../../../compiler/verbatim.js";
import { failure, hasCode, IngotError, textOf } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import type { Opaque } from "../../../core/ir/nodes.js";
import { scansOf } from "../../../core/ir/walk.js";
import { lazy } from "../../../core/lazy.js";
import { portableCode } from "../../../core/maintain/outline.js";
import type { Project } from "../../../core/model/project.js";
import type { ReadOptions } from "../../../core/model/reader.js";
import type { Target } from "../../../core/model/target.js";
import { resultSettings } from "../../../core/plan/basis.js";
import { tableKey } from "../../../core/relation.js";
import type { Field } from "../../../core/types.js";
import { printQuery } from "../../../dialects/duckdb/print.js";
import { readProject } from "../../../project/read.js";
import { namesIn } from "../../../project/targets.js";
import { compiledOf, maintenance } from "../../execute/compiled.js";
import { codesOf, hasOutline } from "../../execute/outlines.js";
import { openSession } from "../../state/session.js";
import type { Workspace } from "../../workspace.js";
import { probeKey, refuseOtherFormats } from "./describe.js";
import { badDescription, type DescribedTable, type Description, fieldsOf, readDescription } from "./description.js";
import { nameOf } from "./records.js";
import { replicaOf } from "./replica.js";
import { asOnTarget, asTable, standInFor, UNSET } from "./sources.js";
import { unlessBroken } from "./tables.js";

/** What takes the place of a target that is never opened. */
export interface StandIn extends Pick<Workspace, "probe" | "describedReads"> {
  /** What `open` gives is closed with the workspace. */
  backend(open: (target: Target) => Promise<Backend>): Promise<Backend>;
}

/** A variable may be unset where it only says where a source is, or gives a secret, which outlines leave out. */
async function readWithoutVariables(options: ReadOptions): Promise<Project> {
  try {
    return await readProject(options);
  } catch (error) {
    const unset = error instanceof IngotError ? error.diagnostics.filter(({ code }) => code === "unset-variable") : [];
    const names = unset
      .flatMap(({ span }) => (span ? namesIn(textOf(span)) : []))
      .filter((name) => options.env[name] === undefined);
    if (names.length === 0) throw error;
    const marks = Object.fromEntries(names.map((name) => [name, UNSET + digest(name)]));
    const project = await readWithoutVariables({ ...options, env: { ...options.env, ...marks } });
    const { vars, target, name } = project;
    const needed = [name, ...Object.values(vars), ...Object.values(resultSettings(target))].filter(
      (value) => !options.secrets?.areIn(value),
    );
    if (needed.some((value) => Object.values(marks).some((mark) => value.includes(mark)))) throw error;
    return project;
  }
}

/** Why it is another project's or target's. A project with no declared name is known by its tables and sources. */
function mismatchOf({ project: name, target, tables, sources }: Description, project: Project): string | undefined {
  const { declaredName, nodes } = project;
  if (name !== undefined && declaredName !== undefined && name !== declaredName)
    return `describes the project ${name}, and this is ${declaredName}.`;
  const own = new Set(nodes.flatMap((node) => [node.name, node.table.name]));
  const built = tables.filter(({ record }) => record);
  const isStrange = built.length > 0 && ![...built, ...sources].some((each) => own.has(each.name));
  if (isStrange && (name === undefined || declaredName === undefined))
    return "describes another project: none of its tables or sources is one of this project's.";
  return target.type === project.target.type
    ? undefined
    : `describes a ${target.type} target, and ${target.name} is a ${project.target.type} target here.`;
}

async function probed(
  ws: Workspace,
  { probes }: Description,
  query: Opaque,
  ask: () => Promise<readonly Field[]>,
): Promise<readonly Field[]> {
  const key = probeKey(query, ws.secrets);
  const known = probes.find(([each]) => each === key);
  if (known) return fieldsOf(known[1]);
  const unknown = (what: string): IngotError =>
    failure({
      code: "not-described",
      span: query.span,
      message: `The columns of this SQL are not known: they depend on ${what}, and the description is of other SQL.`,
      help: "Run diff against the target.",
    });
  if (scansOf(query).length > 0) throw unknown("the rows that it reads");
  // Once the DuckDB that can reach no file has bound it, it is safe to ask any.
  await columnsOfText(await ws.backend(), printQuery(query), query.span).catch((error: unknown) => {
    throw error instanceof IngotError && /disabled \w+ configuration/.test(error.message) ? unknown("files") : error;
  });
  return ask();
}

/** Gives what the target's records would call a table's SQL, if that is still the SQL of its model. */
function codeFinder(ws: Workspace): (table: DescribedTable) => Promise<readonly string[] | undefined> {
  const models = new Map(
    ws.project.nodes.flatMap((node) => (hasOutline(ws, node) ? [[tableKey(node.table), node] as const] : [])),
  );
  const session = lazy(() => openSession(ws, {}));
  const find = async (table: DescribedTable): Promise<readonly string[] | undefined> => {
    const model = models.get(tableKey(nameOf(table)));
    if (!model || !table.outline) return undefined;
    const code = await portableCode(compiledOf(ws), model, (await maintenance(ws, model)).method);
    return code === table.outline.code ? codesOf(await session(), model) : undefined;
  };
  return (table) => unlessBroken({ ws }, find(table));
}

export async function openDescribed(
  { path, shown }: { readonly path: string; readonly shown: string },
  options: ReadOptions,
  open: (project: Project, standIn: StandIn) => Promise<Workspace>,
): Promise<Workspace> {
  const description = readDescription(path, shown);
  const { target } = description;
  if ((options.target ?? target.name) !== target.name)
    throw badDescription(shown, `describes the target ${target.name}, not ${options.target}.`, "Leave out --target.");
  const project = await readWithoutVariables({ ...options, target: target.name, described: target }).catch(
    (error: unknown) => {
      const isStrange = hasCode(error, "unknown-target");
      throw isStrange
        ? badDescription(shown, `describes the target ${target.name}, which this project does not have.`)
        : error;
    },
  );
  refuseOtherFormats(project);
  const mismatch = mismatchOf(description, project);
  if (mismatch) throw badDescription(shown, mismatch);

  const nodes = project.nodes.map((node) => (node.kind === "source" ? asOnTarget(description, project, node) : node));
  const names = new Set(nodes.map(({ name }) => name));
  const opened = await open(
    { ...project, nodes },
    {
      probe: (query, ask) => probed(ws, description, query, ask),
      describedReads: new Map(
        description.hiddenReads.map(([name, inputs]) => [name, inputs.filter((each) => names.has(each))]),
      ),
      async backend(openOwn) {
        const settings = { ...resultSettings(project.target), enable_external_access: "false" };
        const local = await openOwn({
          type: "duckdb",
          name: "described",
          schema: "main",
          database: ":memory:",
          settings,
        });
        const standIns = nodes
          .flatMap((node) => (node.kind === "source" ? node : []))
          .map(
            async (source) =>
              [tableKey(asTable(project, source).table), await standInFor(opened, description, source)] as const,
          );
        const sources = new Map(await Promise.all(standIns));
        return replicaOf({ description, project: ws.project, sources, codesOf: codeFinder(ws) }, local);
      },
    },
  );
  // By now the sources have decided which views are stored as tables.
  const ws = opened.variant(
    opened.project.nodes.map((node) => (node.kind === "source" ? asTable(project, node) : node)),
  );
  return ws;
}
