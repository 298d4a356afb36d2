/** Reads an ingot or smelt project. Every file is looked at, and its content says what it is. */

import { basename, posix } from "node:path";
import { hasCode, type Span } from "../../core/diagnostic.js";
import { workFile } from "../../core/glob.js";
import { isInS3 } from "../../core/location.js";
import type { Project, Source } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { literalGlob } from "../../core/relation.js";
import { listFiles, readText, shownPath } from "../files.js";
import { Findings } from "../findings.js";
import { refuseEqualNames, refuseEqualTables } from "../names.js";
import { projectFileNames } from "../targets.js";
import { readYaml, type Yaml } from "../yaml.js";
import type { Declared } from "./columns.js";
import { type Config, inProjectFolder, readConfig } from "./config.js";
import { exportsIn } from "./exports.js";
import { isSource, mayBeSource, readSeed, readSource } from "./inputs.js";
import { folderKeysOf } from "./layers.js";
import { checkEntries, linkInputs, refuseBadRenames } from "./links.js";
import { type DraftModel, readModel } from "./models.js";
import { readSqlFile, type SqlEntities } from "./sql-files.js";

const stemOf = (file: string): string => file.slice(0, file.length - posix.extname(file).length);

/** A file outside the project's own folders that is too large or no text, such as a database dump, is left out. */
function leaveOut(config: Config, file: string, error: unknown): undefined {
  const foreign = hasCode(error, "file-too-large") || hasCode(error, "too-large") || hasCode(error, "bad-encoding");
  if (!foreign || inProjectFolder(config, file)) throw error;
  for (const diagnostic of error.diagnostics) {
    config.findings.warn({ ...diagnostic, message: `${diagnostic.message} It is left out.` });
  }
  return undefined;
}

function textOrNothing(config: Config, file: string): Span | undefined {
  try {
    return readText(config.options, file);
  } catch (error) {
    return leaveOut(config, file, error);
  }
}

/** CSV files that a source reads are no seeds. */
async function filesOfSources(root: string, sources: readonly Declared<Source>[]): Promise<ReadonlySet<string>> {
  const patterns = sources.flatMap(({ node }) =>
    node.files?.format === "csv" && !isInS3(node.files.path) ? [shownPath(literalGlob(root), node.files.path)] : [],
  );
  if (patterns.length === 0) return new Set();
  const { glob } = await import("tinyglobby");
  // DuckDB reads the files, and gives these characters no meaning.
  const plain = patterns.map((pattern) => pattern.replace(/[(){}|+@]|^!/g, "\\$&"));
  return new Set(await glob(plain, { cwd: root, expandDirectories: false }));
}

async function readInputs(
  config: Config,
  yamlFiles: readonly string[],
  csvFiles: readonly string[],
): Promise<Declared[]> {
  const { findings, options } = config;
  const seedStems = new Set(csvFiles.map(stemOf));
  const sidecars = new Map<string, Yaml>();
  const sources: Declared<Source>[] = [];
  for (const file of yamlFiles) {
    if (["ingot", "smelt", "sources"].includes(posix.parse(file).name)) continue;
    await findings.attempt(() => {
      const besideSeed = seedStems.has(stemOf(file));
      if (!besideSeed && !inProjectFolder(config, file) && !mayBeSource(textOrNothing(config, file)?.file.text ?? ""))
        return;
      const yaml = readYaml(options, file);
      if (besideSeed && yaml.at("path").value === undefined) sidecars.set(stemOf(file), yaml);
      else if (isSource(config, file, yaml)) sources.push(readSource(config, file, yaml));
    });
  }
  const taken = await filesOfSources(options.root, sources);
  const exported = exportsIn(options.root);
  const isSeed = (file: string): boolean =>
    !taken.has(file) && !workFile.test(file) && (!exported.has(file) || sidecars.has(stemOf(file)));
  const seeds = await Promise.all(
    csvFiles.filter(isSeed).map((file) => findings.attempt(() => readSeed(config, file, sidecars.get(stemOf(file))))),
  );
  return [...sources, ...seeds.filter((seed) => seed !== undefined)];
}

const definesModels = ({ file }: Span): boolean =>
  !file.path.toLowerCase().endsWith(".py") ||
  /^[ \t]*(?:@(?:smelt\.)?model|from smelt import .*\bmodel)\b/m.test(file.text);

export async function readNativeProject(options: ReadOptions): Promise<Project> {
  const findings = new Findings();
  const config = readConfig(options, findings);
  const files = listFiles(
    options,
    "",
    (folder, names) => posix.basename(folder) === "target" || projectFileNames.some((name) => names.includes(name)),
  );
  const named = (pattern: RegExp): string[] => files.filter((file) => pattern.test(file));

  const inputs = await readInputs(config, named(/\.ya?ml$/i), named(/\.csv$/i));
  const entities: SqlEntities = { models: [], queries: [], functions: [], checks: [], tests: [] };
  for (const file of named(/\.sql$/i)) {
    await findings.attempt(() => {
      const text = textOrNothing(config, file);
      return text && readSqlFile(config, text, entities).catch((error: unknown) => leaveOut(config, file, error));
    });
  }
  const addresses = entities.models.map(({ name }) => name);
  const withFolders = { ...config, folderKeys: folderKeysOf(config, addresses) };
  const written: DraftModel[] = [];
  for (const { name, section, span } of entities.models)
    await findings.attempt(() => written.push(readModel(withFolders, name, section, span)));
  if (findings.hasErrors) {
    // No model will be compiled, so this is the only chance to tell of SQL that does not parse.
    const definitions = { functions: entities.functions, vars: config.vars };
    for (const sql of entities.queries) await findings.attempt(() => options.parse(sql, definitions));
  }
  findings.throwErrors();

  const generators = named(/\.(?:py|model\.[cm]?js)$/i)
    .flatMap((file) => textOrNothing(config, file) ?? [])
    .filter(definesModels);
  const generated =
    generators.length > 0
      ? await (await import("./generated.js")).generateModels(withFolders, generators, written)
      : [];
  const drafts = [...written, ...generated];
  const declared = [...inputs, ...drafts];
  const nodes = declared.map(({ node }) => node);
  const { functions, checks, tests } = entities;
  refuseEqualNames([...nodes, ...functions, ...checks, ...tests]);
  refuseEqualTables(nodes);
  const models = linkInputs(config, drafts, nodes);
  refuseBadRenames(models, nodes);
  checkEntries(withFolders, models);

  return {
    format: "native",
    name: config.settings.name ?? basename(options.root),
    declaredName: config.settings.name,
    root: options.root,
    target: config.target,
    hasSparkTarget: config.hasSparkTarget,
    connections: config.connections,
    nodes: [...inputs.map(({ node }) => node), ...models],
    functions,
    checks: [...declared.flatMap((each) => each.checks), ...checks],
    tests,
    vars: config.vars,
    warnings: findings.warnings,
  };
}
