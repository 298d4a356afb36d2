/** ingot.yml, and the addresses and tables that it gives to files. */

import { posix } from "node:path";
import * as z from "zod";
import { defaultTable } from "../../core/address.js";
import { present, textOf, usageError } from "../../core/diagnostic.js";
import type { Connection } from "../../core/model/connection.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import type { TableName } from "../../core/relation.js";
import { isSecretName } from "../../core/secrets/names.js";
import { didYouMean } from "../../core/suggest.js";
import { firstExisting } from "../files.js";
import type { Findings } from "../findings.js";
import { anyIsSpark, chooseTarget, namesIn, projectFileNames, withEnvironment } from "../targets.js";
import { keysOf, readYaml, unknownKey, validate, withValue, type Yaml } from "../yaml.js";
import { readConnections } from "./connections.js";
import { projectSchema } from "./schemas.js";

// Targets and connections are read on their own, and an unknown key here is a warning.
const lenientSchema = z.object(projectSchema.shape).omit({ targets: true, connections: true });

export interface Config {
  readonly options: ReadOptions;
  readonly yaml: Yaml;
  readonly hasSparkTarget: boolean;
  readonly targetNames: readonly string[];
  readonly settings: z.output<typeof lenientSchema>;
  readonly target: Target;
  readonly connections: ReadonlyMap<string, Connection>;
  readonly vars: Readonly<Record<string, string>>;
  /** `paths`, each ending in a slash, longest first. */
  readonly prefixes: readonly string[];
  /** The entries of `models` that are for folders. They are known once the models' names are. */
  readonly folderKeys: readonly string[];
  readonly findings: Findings;
}

/** A number keeps the spelling that it was given, so that `007` and `1.50` stay as they are. */
function varText(yaml: Yaml, findings: Findings): string {
  const { value, span } = yaml;
  if (typeof value === "number" && Number(textOf(span)) === value) return textOf(span);
  if (value !== null) return String(value);
  const message = `The variable ${String(yaml.path.at(-1))} has no value, so it reads as empty text.`;
  findings.warn({ code: "empty-variable", message, help: "Give it a value, or write ''.", span: yaml.keySpan });
  return "";
}

function readVars(yaml: Yaml, overrides: readonly string[], findings: Findings): Record<string, string> {
  const declared = keysOf(yaml);
  const given = new Map(
    overrides.map((text) => {
      const [name = "", ...value] = text.split("=");
      if (value.length === 0) {
        throw usageError({ code: "bad-arguments", message: "--var got no = sign.", help: "Write --var name=value." });
      }
      if (declared.includes(name)) return [name, value.join("=")];
      const help = `${didYouMean(name, declared)}Declare it under vars in ${yaml.span.file.path}.`;
      throw usageError({ code: "unknown-variable", message: `--var sets ${name}, which is not declared.`, help });
    }),
  );
  return Object.fromEntries(declared.map((name) => [name, given.get(name) ?? varText(yaml.at(name), findings)]));
}

/** A variable is a secret by its own name, or by that of an environment variable that it is made from. */
function noteSecrets(written: Yaml, filled: Yaml, { env, secrets }: ReadOptions): void {
  for (const name of keysOf(written)) {
    const { value } = filled.at(name);
    const sources = namesIn(String(written.at(name).value));
    for (const source of sources) secrets?.give(source, env[source]);
    // A short secret cannot be told from the text that is joined to it.
    const isBuried = sources.some((each) => isSecretName(each) && env[each]) && !secrets?.areIn(String(value));
    if (sources.length > 0) secrets?.give(name, value, isBuried || undefined);
    else secrets?.note(name, value);
  }
}

export function readConfig(options: ReadOptions, findings: Findings): Config {
  const written = readYaml(options, present(firstExisting(options.root, projectFileNames)));
  const { targets: _, connections: __, ...rest } = validate(z.record(z.string(), z.unknown()), written);
  const yaml = withEnvironment(withValue(written, rest), options.env);
  noteSecrets(written.at("vars"), yaml.at("vars"), options);
  const settings = validate(lenientSchema, yaml);
  const known = Object.keys(projectSchema.shape);
  const unknown = Object.keys(rest).filter((key) => !known.includes(key));
  for (const key of unknown.slice(0, 20)) findings.warn(unknownKey(yaml, key, known));
  findings.unused(yaml, {
    probes: "Every run checks the assumptions that it can, and `ingot verify` checks them all.",
    unstable_schema: "It unlocks nothing in ingot.",
  });
  const prefixes = settings.paths.map((path) => posix.join(path.replaceAll("\\", "/"), "/"));
  return {
    options,
    yaml,
    settings,
    findings,
    targetNames: keysOf(written.at("targets")),
    hasSparkTarget: anyIsSpark(written.at("targets")),
    target: chooseTarget(written.at("targets"), options),
    connections: readConnections(written.at("connections"), options),
    vars: readVars(yaml.at("vars"), options.vars, findings),
    folderKeys: [],
    prefixes: prefixes.sort((a, b) => b.length - a.length),
  };
}

/** The folders of a file, without a `paths` prefix, then `leaf`: by default the file's name without its extension. */
export function addressOf({ prefixes }: Config, file: string, leaf = posix.parse(file).name): string {
  const prefix = prefixes.find((each) => file.startsWith(each)) ?? "";
  // Some file systems store an accent apart from its letter, and people type the two as one.
  return [...file.slice(prefix.length).split("/").slice(0, -1), leaf].join(".").normalize();
}

export const tableOf = ({ target }: Config, address: string): TableName => defaultTable(target.schema, address);

/** A file here is meant for ingot, so one that cannot be read is a mistake. Elsewhere it may be another tool's. */
export const inProjectFolder = ({ prefixes }: Config, file: string): boolean =>
  [...prefixes, "sources/", "seeds/", "functions/", "checks/"].some((prefix) => file.startsWith(prefix));
