/** Reads a Bruin pipeline, or every pipeline under the folder of a .bruin.yml. */
import { basename, posix } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import type { Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { firstExisting, listFiles } from "../files.js";
import { Findings } from "../findings.js";
import { timeStamps } from "../jinja/index.js";
import { refuseEqualNames } from "../names.js";
import { checksOf } from "./checks.js";
import { runInterval } from "./dates.js";
import { connectionOf, isEnabled, isPlaceholder, kindOf, typeOf } from "./kinds.js";
import { dependenciesOf, nodeOf } from "./nodes.js";
import { type Asset, readAssets, readPipeline } from "./pipeline.js";
import type { Run } from "./render.js";
import { destinationOf } from "./target.js";
import { readOverrides, refuseUndeclared } from "./variables.js";
import { noVariants } from "./variants.js";

const pipelineFileNames = ["pipeline.yml", "pipeline.yaml"];

function pipelineFiles(root: string): string[] {
  const own = firstExisting(root, pipelineFileNames);
  const files = own ? [own] : listFiles({ root }).filter((file) => pipelineFileNames.includes(posix.basename(file)));
  if (files.length > 0) return files;
  const help = "Name a pipeline's folder with --project-dir.";
  throw usageError({ code: "no-project", message: `There is no pipeline.yml in or under ${root}.`, help });
}

function assetsToBuild(
  run: Run,
  assets: readonly Asset[],
  connection: string | undefined,
  findings: Findings,
): Set<Asset> {
  const built = assets.filter((asset) => isEnabled(run, asset) && !isPlaceholder(asset, connection));
  const timed = built.find(({ settings }) => settings.timeout !== undefined);
  if (timed) {
    const [message, help] = ["ingot does not stop an asset at its timeout.", "Limit the whole run in your scheduler."];
    findings.warn({ code: "unsupported-feature", message, help, span: timed.placeOf("timeout").span });
  }
  const foreign = built.find((asset) => kindOf(asset) === "sql" && typeOf(asset) !== "duckdb.sql");
  if (foreign) {
    findings.warn({
      code: "other-dialect",
      message: `Assets of type ${typeOf(foreign)} are read as DuckDB SQL.`,
      help: "Check the places where the two dialects differ.",
      span: foreign.placeOf("type").span,
    });
  }
  return new Set(built);
}

export async function readBruinProject(options: ReadOptions): Promise<Project> {
  const { root } = options;
  const findings = new Findings();
  const run = { options, interval: runInterval(options) };
  const overrides = readOverrides(options.vars);
  for (const [name, { value }] of overrides) options.secrets?.give(name, value);
  const pipelines = pipelineFiles(root).map((file) => readPipeline(options, file, overrides, findings));
  if (options.variant !== undefined && !pipelines.some(({ variant }) => variant)) throw noVariants(options.variant);
  for (const { variables } of pipelines) options.secrets?.note("variables", variables);
  refuseUndeclared(
    overrides,
    pipelines.flatMap(({ variables }) => Object.keys(variables)),
  );
  const assets = (await Promise.all(pipelines.map((pipeline) => readAssets(root, pipeline, findings)))).flat();
  findings.throwErrors();
  refuseEqualNames(assets);

  // A Python asset may name a connection of any platform, so those come last.
  const named = assets
    .toSorted((a, b) => Number(!!a.python) - Number(!!b.python))
    .map(connectionOf)
    .filter((name) => name !== undefined);
  const usual = pipelines
    .map(({ defaultConnection }) => defaultConnection)
    .find((name) => name && named.includes(name));
  const destination = destinationOf(options, usual ?? named[0], findings);
  const { target, connection } = destination;
  const built = assetsToBuild(run, assets, connection, findings);
  const byName = new Map(assets.map((asset) => [asset.name.toLowerCase(), asset]));
  const read = await Promise.all(
    [...built].map((asset) =>
      findings.attempt(() => ({
        node: nodeOf(run, destination, asset, dependenciesOf(asset, byName, built)),
        checks: checksOf(run, asset, findings),
      })),
    ),
  );
  findings.throwErrors();

  return {
    format: "bruin",
    name: (pipelines.length === 1 ? pipelines[0]?.name : undefined) ?? basename(root),
    root,
    target,
    nodes: read.flatMap((each) => each?.node ?? []),
    checks: read.flatMap((each) => each?.checks ?? []),
    functions: [],
    tests: [],
    vars: {},
    window: options.window,
    runStamps: timeStamps(options.startedAt),
    warnings: findings.warnings,
  };
}
