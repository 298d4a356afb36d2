/** Reads a dbt project. */
import { type Diagnostic, IngotError, warning } from "../../core/diagnostic.js";
import type { Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { str, timeStamps, truthy } from "../jinja/index.js";
import { checksOf } from "./checks.js";
import { unsupported } from "./config.js";
import { readConsumers } from "./consumers.js";
import { readDataTests } from "./data-tests.js";
import { discover } from "./discover.js";
import { runHooks } from "./hooks.js";
import { type Manifest, manifestOf } from "./manifest.js";
import { nodesOf } from "./nodes.js";
import type { Resource } from "./resource.js";
import { readContents } from "./schema-files.js";
import { readSite, type Site } from "./site.js";
import { readSources } from "./sources.js";
import { readUnitTests, unitTestsOf } from "./unit-tests.js";

/** Only a DuckDB database keeps comments and indexes. Each is named once. */
function leftUndone({ site, resources }: Manifest): Diagnostic[] {
  const { type } = site.profile.target;
  return (type === "duckdb" ? [] : ["persist_docs", "indexes"]).flatMap((key) => {
    const setting = resources.map(({ config }) => config.get(key)).find((each) => truthy(each?.value));
    const help = "The table is built without them.";
    return setting ? warning(unsupported(`${key} on a ${type} target`, setting.span, help)) : [];
  });
}

function readManifest(site: Site, warn: (found: Diagnostic) => void): Manifest {
  const contents = readContents(site);
  const found = [...readSources(site, contents), ...contents.flatMap((each) => discover(site, each, contents))];
  const manifest = manifestOf(site, contents, [
    ...found,
    ...readDataTests(site, contents, found, warn),
    ...contents.flatMap((each) => [...readUnitTests(site, each, found), ...readConsumers(site, each)]),
  ]);
  const missing = (resource: Resource) => resource.references.filter((each) => !manifest.find(each, resource));
  const unknown = manifest.nodes.flatMap((resource) =>
    missing(resource).map((reference) => ({ ...manifest.unknown(reference), model: resource.name })),
  );
  if (unknown.length > 0) throw new IngotError(unknown);
  for (const test of manifest.orphans) {
    const [reference] = missing(test);
    if (!reference || missing(test).some(manifest.isDisabled)) continue;
    const { message, ...rest } = manifest.unknown(reference);
    warn(warning({ ...rest, message: `${message} The test ${test.name} is left out.` }));
  }
  return manifest;
}

export async function readDbtProject(options: ReadOptions): Promise<Project> {
  const site = readSite(options);
  const warnings = [...site.profile.warnings];
  const manifest = readManifest(site, (found) => warnings.push(found));
  warnings.push(...leftUndone(manifest));
  return {
    format: "dbt",
    name: site.root.name,
    root: options.root,
    target: site.profile.target,
    nodes: nodesOf(manifest),
    functions: [],
    checks: checksOf(manifest),
    tests: unitTestsOf(manifest),
    vars: {},
    hooks: (when, context, nodes) => runHooks(manifest, when, context, nodes),
    runStamps: [str(site.names.invocation_id), ...timeStamps(options.startedAt)],
    jobs: site.profile.threads,
    warnings,
  };
}
