/** A pipeline's files: pipeline.yml, its macros, and the definition of each asset. */
import { basename, posix, resolve } from "node:path";
import { type Span, textOf } from "../../core/diagnostic.js";
import { subSpan } from "../../core/frontmatter.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { listFiles, readText } from "../files.js";
import { badSettings, type Findings } from "../findings.js";
import { blockName, parseTemplate, type Statement } from "../jinja/index.js";
import { keysOf, parseYaml, readYaml, unknownKey, type Yaml, type YamlPath } from "../yaml.js";
import { pathInDefaults, withDefaults } from "./defaults.js";
import {
  type AssetSettings,
  assetSchema,
  inertAssetKeys,
  inertPipelineKeys,
  pipelineSchema,
  settingsOf,
  variablesSchema,
} from "./schemas.js";
import { type Overrides, variableValues } from "./variables.js";
import { chosenVariant, type Identity, withIdentity } from "./variants.js";

export interface Pipeline extends Identity {
  readonly name: string;
  /** From the project's root. */
  readonly folder: string;
  readonly yaml: Yaml;
  readonly defaults: AssetSettings;
  readonly defaultConnection: string | undefined;
  readonly macros: ReadonlyMap<string, Statement>;
}

export interface Asset {
  readonly name: string;
  readonly pipeline: Pipeline;
  /** The start of its definition. */
  readonly span: Span;
  /** With the pipeline's defaults filled in. */
  readonly settings: AssetSettings;
  readonly sql: Span | undefined;
  /** The whole file of a Python asset. */
  readonly python: Span | undefined;
  /** Where a setting is written: in the asset, or else among the defaults. */
  placeOf(...path: YamlPath): Yaml;
}

const isSql = (file: string): boolean => file.toLowerCase().endsWith(".sql");

const isPython = (file: string): boolean => file.toLowerCase().endsWith(".py");

const pipelineKeys = [pipelineSchema, variablesSchema].flatMap(({ shape }) => Object.keys(shape));

function warnOfUnknownKeys(yaml: Yaml, known: readonly string[], inert: readonly string[], findings: Findings): void {
  for (const key of keysOf(yaml))
    if (!known.includes(key) && !inert.includes(key)) findings.warn(unknownKey(yaml, key, known));
}

export function readPipeline(options: ReadOptions, file: string, overrides: Overrides, findings: Findings): Pipeline {
  const { root } = options;
  const folder = posix.dirname(file);
  const written = readYaml({ root }, file);
  const { variables = {} } = settingsOf(variablesSchema, written);
  const variant = chosenVariant(written.at("variants"), options.variant);
  const identity = {
    variables: variableValues(variables, written.at("variables"), overrides, variant),
    variant: variant && options.variant,
  };
  const yaml = withIdentity(written, identity);
  const settings = settingsOf(pipelineSchema, yaml);
  warnOfUnknownKeys(yaml, pipelineKeys, inertPipelineKeys, findings);
  const macros = listFiles({ root }, posix.join(folder, "macros"))
    .filter(isSql)
    .flatMap((each) => parseTemplate(readText({ root }, each)).filter(({ tag }) => tag === "macro"));
  return {
    name: settings.name ?? basename(resolve(root, folder)),
    folder,
    yaml,
    defaults: { start_date: settings.start_date, ...settings.default },
    defaultConnection: settings.default_connections?.duckdb,
    ...identity,
    macros: new Map(macros.map((macro) => [blockName(macro), macro])),
  };
}

/** The YAML between the two `@bruin` marks of a comment or a Python string, and the text after it. */
function splitHeader(text: Span): { header: Span; rest: Span } | undefined {
  const source = textOf(text);
  const opening = /(?:\/\*|"""|'''|")\s*@bruin\b/.exec(source);
  if (!opening) return undefined;
  const start = opening.index + opening[0].length;
  const closing = /@bruin\s*(?:\*\/|"""|'''|")/.exec(source.slice(start));
  if (!closing) {
    const place = subSpan(text, opening.index, start);
    throw badSettings(place, "This asset's definition is never closed.", "End it with a line `@bruin */`.");
  }
  const end = start + closing.index;
  return { header: subSpan(text, start, end), rest: subSpan(text, end + closing[0].length) };
}

const assetKeys = Object.keys(assetSchema.shape);
const yamlSuffix = /\.(?:asset|task)\.ya?ml$/i;

function readAsset(root: string, pipeline: Pipeline, file: string, findings: Findings): Asset | undefined {
  const text = readText({ root }, file);
  const parts = yamlSuffix.test(file) ? undefined : splitHeader(text);
  const span = subSpan(text, 0, 0);
  if (!parts && !yamlSuffix.test(file)) {
    const help = "Write its definition as YAML between `/* @bruin` and `@bruin */`.";
    if (/^\s*(?:--|#)\s*@bruin\b/m.test(textOf(text)))
      throw badSettings(span, "ingot does not read a definition in line comments.", help);
    const message = `${file} has no @bruin block, so it is left out.`;
    if (textOf(text).includes("@bruin")) findings.warn({ code: "left-out", message, help, span });
    return undefined;
  }
  const yaml = withIdentity(parts ? parseYaml(parts.header) : readYaml({ root }, file), pipeline);
  const own = settingsOf(assetSchema, yaml);
  warnOfUnknownKeys(yaml, assetKeys, inertAssetKeys, findings);
  const inside = posix.relative(pipeline.folder, file).replace(yamlSuffix, ".yml");
  const named = (isIt: (path: string) => boolean): Span | undefined =>
    own.run && isIt(own.run) ? readText({ root }, posix.join(posix.dirname(file), own.run)) : undefined;
  const settings = withDefaults(pipeline.defaults, own);
  return {
    name: own.name ?? [...inside.split("/").slice(1, -1), posix.parse(inside).name].join("."),
    pipeline,
    span: parts ? span : { ...yaml.span, end: yaml.span.start },
    settings,
    sql: isSql(file) ? parts?.rest : named(isSql),
    python: isPython(file) ? text : named(isPython),
    placeOf(...path) {
      const written = yaml.at(...path);
      const inherited = pipeline.yaml.at("default", ...pathInDefaults(pipeline.defaults, settings, path));
      return written.value === undefined && inherited.value !== undefined ? inherited : written;
    },
  };
}

export async function readAssets(root: string, pipeline: Pipeline, findings: Findings): Promise<Asset[]> {
  const files = ["assets", "tasks"]
    .flatMap((folder) => listFiles({ root }, posix.join(pipeline.folder, folder)))
    .filter((file) => /\.(?:sql|py|r)$/i.test(file) || yamlSuffix.test(file));
  const assets = await Promise.all(
    files.map((file) => findings.attempt(() => readAsset(root, pipeline, file, findings))),
  );
  return assets.filter((asset) => asset !== undefined);
}
