/** Puts dbt's files in the target folder. A reader never sees half of a document, or a credential. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { failure, textOf } from "../../../core/diagnostic.js";
import type { Report } from "../../../core/model/artifacts.js";
import type { JsonObject } from "../fields.js";
import type { Manifest } from "../manifest.js";
import { isNode } from "../node.js";
import { catalogJson } from "./catalog-json.js";
import { compiledPath, manifestJson } from "./manifest-json.js";
import { runResultsJson } from "./run-results.js";
import { sourcesJson } from "./sources-json.js";

function replace(path: string, text: string): void {
  const draft = join(dirname(path), `.${process.pid}.part`);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, text);
    renameSync(draft, path);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    throw failure({
      code: "unwritable-file",
      message: `${path} cannot be written (${(error as NodeJS.ErrnoException).code}).`,
      help: "Choose another folder with --target-path, or write no artifacts with --no-write-json.",
    });
  }
}

function holds(path: string, text: string): boolean {
  try {
    return readFileSync(path, "utf8") === text;
  } catch {
    return false;
  }
}

function writeCompiled({ site: { flags, options }, compiled }: Manifest): void {
  for (const [resource, sql] of compiled) {
    const path = join(flags.targetPath, compiledPath(resource));
    if (!isNode(resource) || resource.kind === "snapshot") continue;
    // The name of a test is the user's text, and may hold `..`.
    if (!path.startsWith(join(flags.targetPath, "compiled") + sep)) continue;
    const text = options.secrets?.hide(textOf(sql)) ?? textOf(sql);
    if (!holds(path, text)) replace(path, text);
  }
}

export function writeArtifacts(manifest: Manifest, report: Report): string[] {
  const { flags, options } = manifest.site;
  const { endings, operation, tables, ages, agesFile } = report;
  const written: string[] = [];
  const write = (path: string, document: JsonObject): void => {
    replace(path, JSON.stringify(options.secrets?.hideIn(document) ?? document));
    written.push(path);
  };
  const inTarget = (name: string): string => join(flags.targetPath, name);
  // What a command is asked for by name is written even under --no-write-json.
  if (tables) write(inTarget("catalog.json"), catalogJson(manifest, tables));
  if (ages && (agesFile || flags.writeJson)) write(agesFile ?? inTarget("sources.json"), sourcesJson(manifest, ages));
  if (flags.writeJson || flags.which === "compile") writeCompiled(manifest);
  if (!flags.writeJson) return written;
  if (endings || operation) write(inTarget("run_results.json"), runResultsJson(manifest, report));
  write(inTarget("manifest.json"), manifestJson(manifest));
  return written;
}
