/** Python assets. The other end of this is python/run_bruin_asset.py. */
import { dirname, relative, resolve, sep } from "node:path";
import { failure, type Span, textOf } from "../../core/diagnostic.js";
import type { WorkContext } from "../../core/model/body.js";
import type { TableName } from "../../core/relation.js";
import { quoted } from "../../core/token.js";
import { firstExisting } from "../files.js";
import { spliced } from "../jinja/index.js";
import { needDatabase } from "../python/access.js";
import { runPython } from "../python/process.js";
import { withEnvironment } from "../targets.js";
import { isRecord, keysOf } from "../yaml.js";
import { loadedName, loadedType } from "./columns.js";
import { returnsRows } from "./kinds.js";
import type { Asset } from "./pipeline.js";
import { type Run, runVariables } from "./render.js";
import type { Destination } from "./target.js";

/** Bruin runs Python at the top of the repository. */
function repositoryOf(root: string): string {
  for (let folder = root; folder !== dirname(folder); folder = dirname(folder))
    if (firstExisting(folder, [".git", ".bruin.yml", ".bruin.yaml"])) return folder;
  return root;
}

/** A value this short would be hidden wherever its letters happen to stand. */
const SHORTEST_SECRET = 8;

/** Each connection that the asset asks for: a generic one's value, or any other as JSON. */
function secretVariables({ options }: Run, asset: Asset, destination: Destination): Record<string, string> {
  const { connections, target } = destination;
  const { secrets = [], connection } = asset.settings;
  const known = (connections ? keysOf(connections) : []).flatMap((type) => {
    const listed = connections?.at(type);
    return Array.isArray(listed?.value) ? listed.value.map((_, at) => ({ type, yaml: listed.at(at) })) : [];
  });
  const find = (key: string) => known.find(({ yaml }) => String(yaml.at("name").value) === key);
  const wanted: typeof secrets = [
    ...secrets,
    ...(connection !== undefined && find(connection) ? [{ key: connection }] : []),
  ];
  const [values, types]: [Record<string, string>, Record<string, string>] = [{}, {}];
  for (const [at, { key, inject_as: name = key }] of wanted.entries()) {
    const found = find(key);
    const written = found && withEnvironment(found.yaml, options.env).value;
    if (!found || !isRecord(written)) {
      throw failure({
        code: "unknown-secret",
        message: `${asset.name} asks for the secret ${key}, and the environment ${target.name} has no such connection.`,
        help: "Add it under connections in .bruin.yml.",
        span: asset.placeOf("secrets", at, "key").span,
      });
    }
    const isTarget = key === destination.connection && "database" in target;
    const text = found.type === "generic" ? String(written.value ?? "") : undefined;
    options.secrets?.give(key, text ?? written, (text ?? "").length >= SHORTEST_SECRET || undefined);
    values[name] = text ?? JSON.stringify(isTarget ? { ...written, path: target.database } : written);
    types[name] = found.type;
  }
  return wanted.length > 0 ? { ...values, BRUIN_CONNECTION_TYPES: JSON.stringify(types) } : {};
}

/** The rows under the loader's names, and with the declared types if the asset asks for those. */
async function asLoaded({ settings }: Asset, rows: Span, context: WorkContext): Promise<Span> {
  const { columns } = await context.query(`${textOf(rows)} LIMIT 0`);
  const declared = String(settings.parameters?.enforce_schema) === "true" ? (settings.columns ?? []) : [];
  const items = columns.map(({ name }) => {
    const stored = loadedName(settings, name);
    const type = declared.find((column) => loadedName(settings, column.name) === stored)?.type;
    return `${type ? `CAST(${quoted(name)} AS ${loadedType(type)})` : quoted(name)} AS ${quoted(stored)}`;
  });
  return spliced(rows, [`SELECT ${items.join(", ")} FROM (${textOf(rows)})`]);
}

export interface PythonAsset {
  readonly asset: Asset;
  readonly code: Span;
  readonly table: TableName;
}

export async function runAsset(
  run: Run,
  destination: Destination,
  { asset, code, table }: PythonAsset,
  context: WorkContext,
) {
  const { options } = run;
  const { name, span } = asset;
  const materializes = returnsRows(asset);
  if (materializes) needDatabase(destination.target, "A Python asset that returns rows", span);
  const cwd = repositoryOf(options.root);
  const steps = relative(cwd, resolve(options.root, code.file.path)).replace(/\.py$/i, "").split(sep);
  // As a module it can import its neighbours. A path with a dot in it names none.
  const module = steps.some((step) => step.includes(".")) ? null : steps.join(".");
  const env = { ...(await runVariables(run, asset, table, context)), ...secretVariables(run, asset, destination) };
  const job = { name, code, cwd, env, runner: "run_bruin_asset.py", importPaths: [cwd], opensDatabase: true };
  const rows = await runPython(options, { ...job, request: { module, materializes } }, context);
  if (rows) return asLoaded(asset, rows, context);
  if (materializes && !context.isDryRun) {
    const message = `materialize() gave no rows, so the table of ${name} stays as it is.`;
    context.warn({
      code: "no-rows",
      severity: "warning",
      model: name,
      message,
      help: "Check the asset's source.",
      span,
    });
  }
  return undefined;
}
