/** What the YAML files of a project declare, each with its place. */
import type { z } from "zod";
import { type Span, textOf, usageError } from "../../core/diagnostic.js";
import { listFiles, readText } from "../files.js";
import type { Findings } from "../findings.js";
import { joinParts, type Part } from "../jinja/parts.js";
import { isRecord, loadYaml, mapStrings, readYaml, validate, withValue, type Yaml } from "../yaml.js";
import * as schemas from "./schemas.js";

export type Declared<Schema extends z.ZodType> = z.output<Schema> & {
  /** Of its name. */
  readonly span: Span;
  at(...path: (string | number)[]): Yaml;
};

export type InputSpec = Declared<typeof schemas.inputSchema>;
export type SqlModelSpec = Declared<typeof schemas.sqlModelSchema>;
export type VarSpec = Declared<typeof schemas.varSchema> & {
  readonly kind: "entity_var" | "input_var";
  readonly entity: string | undefined;
  /** Equal for the vars of one list. */
  readonly group: Yaml;
};

export interface Declarations {
  readonly project: Declared<typeof schemas.projectSchema>;
  readonly macros: Declared<typeof schemas.macroSchema>[];
  readonly inputs: InputSpec[];
  readonly sqlModels: SqlModelSpec[];
  readonly stitchers: Declared<typeof schemas.stitcherSchema>[];
  readonly featureTables: Declared<typeof schemas.featureTableSchema>[];
  readonly vars: VarSpec[];
}

const MASK = "\ue000";

/** Profiles' own examples start unquoted values with `{{`, which YAML would take for a map. */
function readLooseYaml(root: string, path: string): Yaml {
  const text = readText({ root }, path);
  const masked = textOf(text).replace(/^([ \t]*(?:- +)?(?:\w+: +)?)\{(?=[{%])/gm, `$1${MASK}`);
  return mapStrings(loadYaml(masked, text), (value) => value.replaceAll(MASK, "{"));
}

/** A scalar's text. Each line that stands in the file as it is leads back to its place there. */
export function textAt({ value, span }: Yaml): Span {
  const written = textOf(span);
  let from = 0;
  const parts = String(value)
    .split(/(?<=\n)/)
    .map((text): Part => {
      const at = written.indexOf(text.trimEnd(), from);
      if (at < 0) return { text, span };
      from = at + text.trimEnd().length;
      return { text, span: { ...span, start: span.start + at }, verbatim: true };
    });
  return joinParts(span.file.path, parts);
}

/** The keys may stand on the item itself or under `inner`, which wins. */
function declared<Schema extends z.ZodType<object>>(schema: Schema, outer: Yaml, inner?: Yaml): Declared<Schema> {
  const more = isRecord(inner?.value) ? inner.value : {};
  const at = (...path: PropertyKey[]): Yaml => (inner && String(path[0]) in more ? inner : outer).at(...path);
  const value = isRecord(outer.value) ? { ...outer.value, ...more } : outer.value;
  const merged: Yaml = { ...withValue(outer, value), at };
  return { ...(validate(schema, merged) as z.output<Schema>), at, span: at("name").span };
}

function itemsOf(yaml: Yaml): Yaml[] {
  if (Array.isArray(yaml.value)) return yaml.value.map((_, index) => yaml.at(index));
  if (yaml.value === undefined || yaml.value === null) return [];
  const message = `${String(yaml.path.at(-1))} must be a list.`;
  throw usageError({ code: "bad-value", message, help: "Start each item with `- `.", span: yaml.keySpan });
}

function varsOf(group: Yaml, entity: string | undefined): VarSpec[] {
  return itemsOf(group).map((item) => {
    const kind = item.at("input_var").value === undefined ? "entity_var" : "input_var";
    return { ...declared(schemas.varSchema, item.at(kind)), kind, entity, group };
  });
}

function leaveOut(findings: Findings, what: string, span: Span): void {
  const help = "ingot builds id stitchers, vars, feature tables and sql_template models.";
  findings.warn({ code: "left-out", message: `${what} is left out.`, help, span });
}

function addModel(all: Declarations, item: Yaml, findings: Findings): void {
  const { name, model_type: type, span } = declared(schemas.modelSchema, item);
  const spec = item.at("model_spec");
  all.macros.push(...itemsOf(spec.at("macros")).map((macro) => declared(schemas.macroSchema, macro)));
  if (type === "sql_template") all.sqlModels.push(declared(schemas.sqlModelSchema, item, spec));
  else if (type === "id_stitcher") all.stitchers.push(declared(schemas.stitcherSchema, item, spec));
  else if (type === "feature_table_model") {
    const table = declared(schemas.featureTableSchema, item, spec);
    all.featureTables.push(table);
    all.vars.push(...varsOf(spec.at("vars"), table.entity_key));
  } else leaveOut(findings, `The ${type} model ${name}`, span);
}

function addFile(all: Declarations, file: Yaml, findings: Findings): void {
  all.vars.push(...varsOf(Array.isArray(file.value) ? file : file.at("vars"), undefined));
  all.macros.push(...itemsOf(file.at("macros")).map((macro) => declared(schemas.macroSchema, macro)));
  all.inputs.push(...itemsOf(file.at("inputs")).map((it) => declared(schemas.inputSchema, it, it.at("app_defaults"))));
  for (const item of itemsOf(file.at("models"))) addModel(all, item, findings);
  for (const item of itemsOf(file.at("var_groups"))) {
    const { entity_key: key, entity_cohort: cohort, span } = declared(schemas.varGroupSchema, item);
    const [entity, subset] = cohort?.split("/") ?? [key, "all"];
    if (subset === "all") all.vars.push(...varsOf(item.at("vars"), entity));
    else leaveOut(findings, `The var group of the cohort ${cohort}`, span);
  }
}

export async function readDeclarations(root: string, findings: Findings): Promise<Declarations> {
  const project = declared(schemas.projectSchema, readYaml({ root }, "pb_project.yaml"));
  const all: Declarations = {
    project,
    macros: [],
    inputs: [],
    sqlModels: [],
    stitchers: [],
    featureTables: [],
    vars: [],
  };
  const files = new Set((project.model_folders ?? ["models"]).flatMap((folder) => listFiles({ root }, folder)));
  for (const path of [...files].filter((each) => /\.ya?ml$/.test(each)))
    await findings.attempt(() => addFile(all, readLooseYaml(root, path), findings));
  findings.throwErrors();
  return all;
}
