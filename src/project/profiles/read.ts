/** Reads a RudderStack Profiles project. Its targets are those of an ingot.yml beside it. */
import { basename } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import type { Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { type Instant, parseInstant } from "../../core/time.js";
import { quoted } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import { firstExisting } from "../files.js";
import { Findings } from "../findings.js";
import { refuseEqualNames, refuseEqualTables } from "../names.js";
import { chooseTarget, projectFileNames, unknownTarget } from "../targets.js";
import { readYaml } from "../yaml.js";
import { type Declarations, readDeclarations } from "./declarations.js";
import { type EntitySpec, entityModels, entityOfVar, entitySpecs } from "./entities.js";
import { featuresName } from "./features.js";
import { type Holder, holderOf, mistake, type Reading, sourceOf } from "./holders.js";
import { isCorelib, isMainType } from "./identity.js";
import { type SqlModel, sqlModelOf } from "./sql-models.js";

function targetOf(options: ReadOptions): Target {
  const file = firstExisting(options.root, projectFileNames);
  if (file) return chooseTarget(readYaml(options, file).at("targets"), options);
  if (options.database === undefined) throw unknownTarget(options.target ?? "dev", []);
  return { type: "duckdb", name: "dev", schema: "main", database: options.database };
}

/** Profiles takes RFC 3339 or seconds since 1970. */
function timeOf(flag: string, text: string | undefined): Instant | undefined {
  if (text === undefined) return undefined;
  const withOffset = /T.*[+-]\d\d:\d\d$/.test(text) ? Date.parse(text) : Number.NaN;
  const instant = parseInstant(text) ?? (/^\d{1,11}$/.test(text) ? Number(text) * 1000 : withOffset);
  if (!Number.isNaN(instant)) return instant;
  const help = "Write a time such as 2026-04-10T08:00:00Z, a date, or seconds since 1970.";
  throw usageError({ code: "bad-arguments", message: `${flag} got ${text}, which is not a time.`, help });
}

function checkProject({ project }: Declarations, findings: Findings): void {
  for (const [at, each] of project.packages.entries()) {
    if (isCorelib(each)) continue;
    const help = "Copy the models and vars that you need from it into this project.";
    findings.warn({
      code: "left-out",
      message: `The package ${each.name} is left out.`,
      help,
      span: project.at("packages", at).span,
    });
  }
  const limit = project.id_types.map((_, at) => project.at("id_types", at, "maximum_edges")).find(({ value }) => value);
  if (!limit) return;
  const message = "maximum_edges is not supported, and without it other ids would be joined.";
  throw mistake("unsupported-key", limit.keySpan, message, "Leave out the ids that link too much with `filters`.");
}

/** An input that declares no ids has a column named after the id type, where the project has just one. */
function withImpliedId(holder: Holder, entities: readonly EntitySpec[], { inputs }: Declarations): Holder {
  const [type, other] = entities
    .flatMap(({ name, id_types: types }) => (types.length > 0 ? types : `${name}_id`))
    .filter((each) => !isMainType(each));
  if (holder.kind !== "inputs" || inputs.some(({ ids }) => ids.length > 0) || !type || other) return holder;
  return { ...holder, ids: [{ entity: undefined, type, value: [quoted(type)], links: true }] };
}

/** The tables that entities give, which SQL models may read. */
function outputsOf(entities: readonly EntitySpec[], { featureTables }: Declarations): Holder[] {
  const named = [
    ...entities.flatMap((entity) => [entity.graph, featuresName(entity)].map((name) => ({ name, span: entity.span }))),
    ...featureTables,
  ];
  return named.map(({ name, span }) => ({ kind: "models", name, node: name, span, ids: [], appendOnly: false }));
}

/** These holders, and the SQL models that rest on them. */
function withReaders(start: readonly Holder[], holders: readonly Holder[], models: readonly SqlModel[]): Set<Holder> {
  const found = new Set(start);
  const written = holders.filter(({ kind }) => kind === "models");
  for (const holder of found) {
    const readers = models.filter(({ reads }) => reads.has(holder));
    for (const reader of readers.flatMap(({ model }) => findNamed(written, model.name) ?? [])) found.add(reader);
  }
  return found;
}

export async function readProfilesProject(options: ReadOptions): Promise<Project> {
  const { root, tokenize, isAggregate, interval, startedAt } = options;
  const findings = new Findings();
  const declared = await readDeclarations(root, findings);
  checkProject(declared, findings);
  const target = targetOf(options);
  const times = {
    begin: timeOf("--begin_time", interval?.start),
    end: timeOf("--end_time", interval?.end),
    now: startedAt,
  };
  const reading: Reading = { root, target, declared, times, tokenize, isAggregate, macros: declared.macros };
  const each = async <Item, Result>(
    items: readonly Item[],
    work: (item: Item) => Promise<Result>,
  ): Promise<Result[]> => {
    const results = await Promise.all(items.map((item) => findings.attempt(() => work(item))));
    findings.throwErrors();
    return results.filter((result) => result !== undefined);
  };

  const entities = entitySpecs(declared);
  const inputs = await each(declared.inputs, async (spec) => {
    const holder = withImpliedId(await holderOf(reading, spec), entities, declared);
    return { holder, source: sourceOf(reading, spec, holder) };
  });
  const outputs = outputsOf(entities, declared);
  const holders = [
    ...inputs.map(({ holder }) => holder),
    ...(await each(declared.sqlModels, (spec) => holderOf(reading, spec))),
    ...outputs,
  ];
  const sqlModels = await each(declared.sqlModels, (spec) => sqlModelOf(reading, holders, spec));
  const derived = withReaders(outputs, holders, sqlModels);
  const nodes: Project["nodes"][number][] = [
    ...inputs.map(({ source }) => source),
    ...sqlModels.map(({ model }) => model),
  ];
  for (const entity of entities) {
    const vars = declared.vars.filter((spec) => entityOfVar(entities, spec) === entity);
    nodes.push(...(await entityModels({ ...reading, holders }, entity, vars, { derived, findings })));
  }
  refuseEqualNames(nodes);
  refuseEqualTables(nodes);
  const name = declared.project.name ?? basename(root);
  return {
    format: "profiles",
    name,
    root,
    target,
    nodes,
    functions: [],
    checks: [],
    tests: [],
    vars: {},
    warnings: findings.warnings,
  };
}
