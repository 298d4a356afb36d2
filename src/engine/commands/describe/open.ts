/** A workspace whose target is a description. It needs only the project's files, and opens no target and no source. */

import type { Backend } from "../../../backends/backend.js";
import { columnsOfText } from "../../../compiler/verbatim.js";
import { failure, hasCode, IngotError, textOf } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import type { Opaque } from "../../../core/ir/nodes.js";
import { scansOf } from "../../../core/ir/walk.js";
import type { Project } from "../../../core/model/project.js";
import type { ReadOptions } from "../../../core/model/reader.js";
import type { Target } from "../../../core/model/target.js";
import { resultSettings } from "../../../core/plan/basis.js";
import { tableKey } from "../../../core/relation.js";
import { type Field, sameName } from "../../../core/types.js";
import { printQuery } from "../../../dialects/duckdb/print.js";
import { readProject } from "../../../project/read.js";
import { namesIn } from "../../../project/targets.js";
import type { Workspace } from "../../workspace.js";
import { presentCodes } from "./codes.js";
import { probeKey, refuseOtherFormats } from "./describe.js";
import { badDescription, type DescribedTable, type Description, fieldsOf, readDescription } from "./description.js";
import { replicaOf } from "./replica.js";
import { asOnTarget, asTable, standInFor, UNSET } from "./sources.js";

/** What takes the place of a target that is never opened. */
export interface StandIn extends Pick<Workspace, "probe" | "described"> {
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

const placeOf = ({ catalog, schema }: Pick<Description["target"], "catalog" | "schema">): string =>
  catalog ? `${catalog}.${schema}` : schema;

/** Why it is another project's or target's. A project with no declared name is known by its tables and sources. */
function mismatchOf({ project: name, target, tables, sources }: Description, project: Project): string | undefined {
  const { declaredName, nodes } = project;
  if (name !== undefined && name !== declaredName)
    return `describes the project ${name}, and this ${declaredName ? `is ${declaredName}` : "has no name"}.`;
  const own = new Set(
    nodes
      .flatMap((node) => [node, node.table, ...((node.kind === "model" && node.renamedFrom) || [])])
      .map((each) => each.name),
  );
  const built = tables.filter(({ record }) => record);
  const isStrange =
    built.length > 0 &&
    ![...built, ...sources].some((each) => own.has(("entry" in each && each.entry?.node) || each.name));
  if (isStrange && name === undefined)
    return "describes another project: none of its tables or sources is one of this project's.";
  if (target.type !== project.target.type)
    return `describes a ${target.type} target, and ${target.name} is a ${project.target.type} target here.`;
  const [there, here] = [placeOf(target), placeOf(project.target)];
  return sameName(there, here)
    ? undefined
    : `describes the schema ${there}, and ${target.name} has ${here} here, where a run would start with no table and no history.`;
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

/** The project as it is for the described target, once that is seen to be its own. */
async function projectFor(description: Description, shown: string, options: ReadOptions): Promise<Project> {
  const { target } = description;
  if ((options.target ?? target.name) !== target.name)
    throw badDescription(shown, `describes the target ${target.name}, not ${options.target}.`, "Leave out --target.");
  const project = await readWithoutVariables({ ...options, target: target.name, described: target }).catch(
    (error: unknown) => {
      if (!hasCode(error, "unknown-target")) throw error;
      throw badDescription(shown, `describes the target ${target.name}, which this project does not have.`);
    },
  );
  refuseOtherFormats(project);
  const mismatch = mismatchOf(description, project);
  if (mismatch) throw badDescription(shown, mismatch);
  const nodes = project.nodes.map((node) => (node.kind === "source" ? asOnTarget(description, project, node) : node));
  return { ...project, nodes };
}

/** With the settings that decide what SQL means. */
const sealedDuckDb = ({ target }: Project): Target => ({
  ...{ type: "duckdb", name: "described", schema: "main", database: ":memory:" },
  settings: { ...resultSettings(target), enable_external_access: "false" },
});

export async function openDescribed(
  { path, shown }: { readonly path: string; readonly shown: string },
  options: ReadOptions,
  open: (project: Project, standIn: StandIn) => Promise<Workspace>,
): Promise<Workspace> {
  const description = readDescription(path, shown);
  const project = await projectFor(description, shown, options);
  const names = new Set(project.nodes.map(({ name }) => name));
  const hidden = description.hiddenReads.map(
    ([name, inputs]) => [name, inputs.filter((each) => names.has(each))] as const,
  );
  const [sources, codes] = [
    new Map<string, DescribedTable | IngotError>(),
    new Map<DescribedTable, readonly string[]>(),
  ];
  const unseenSources = new Set<string>();
  const opened = await open(project, {
    probe: (query, ask) => probed(ws, description, query, ask),
    described: { hiddenInputs: new Map(hidden), unseenSources },
    backend: async (openOwn) =>
      replicaOf({ description, project: ws.project, sources, codes }, await openOwn(sealedDuckDb(project))),
  });
  // By now the sources have decided which views are stored as tables.
  const ws = opened.variant(
    opened.project.nodes.map((node) => (node.kind === "source" ? asTable(project, node) : node)),
  );
  try {
    for (const source of project.nodes.filter((node) => node.kind === "source")) {
      const { table, doubt } = await standInFor(opened, description, source);
      sources.set(tableKey(asTable(project, source).table), table);
      if (!doubt) continue;
      ws.warn(doubt);
      unseenSources.add(source.name);
    }
    // Not later: within a run, some models can be compiled only once their inputs are built.
    for (const [table, found] of await presentCodes(ws, description)) codes.set(table, found);
    return ws;
  } catch (error) {
    await ws.close();
    throw error;
  }
}
