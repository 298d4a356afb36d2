/** Reads a dbt project. */

import { type Diagnostic, IngotError, isError, warning } from "../../core/diagnostic.js";
import type { Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { str, timeStamps } from "../jinja/index.js";
import { anyIsSpark, targetsBeside } from "../targets.js";
import { writeArtifacts } from "./artifacts/write.js";
import { audit } from "./audit.js";
import { checksOf } from "./checks.js";
import { withForeignKeys } from "./constraints.js";
import { readConsumers } from "./consumers.js";
import { readDataTests } from "./data-tests.js";
import { discover } from "./discover.js";
import { withFreshness } from "./freshness.js";
import { hooksOf } from "./hooks.js";
import { type Manifest, manifestOf } from "./manifest.js";
import { nodesOf } from "./nodes.js";
import { checkProject } from "./project-file.js";
import type { Resource } from "./resource.js";
import { readContents } from "./schema-files.js";
import { readSite, type Site } from "./site.js";
import { readSources } from "./sources.js";
import { toolOf } from "./tool.js";
import { readUnitTests, unitTestsOf } from "./unit-tests.js";

function readManifest(site: Site, warn: (found: Diagnostic) => void): Manifest {
  const contents = readContents(site);
  const built = contents.flatMap((each) => discover(site, each, contents)).map((each) => withForeignKeys(site, each));
  const found = [...readSources(site, contents), ...built];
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
  const findings = audit(manifest);
  if (findings.some(isError)) throw new IngotError(findings.filter(isError), "usage");
  warnings.push(...findings);
  warnings.push(...checkProject(manifest));
  return {
    format: "dbt",
    name: site.root.name,
    root: options.root,
    target: site.profile.target,
    hasSparkTarget: anyIsSpark(targetsBeside(options)),
    nodes: withFreshness(manifest, nodesOf(manifest)),
    functions: [],
    checks: checksOf(manifest),
    tests: unitTestsOf(manifest),
    vars: {},
    hooks: hooksOf(manifest),
    artifacts: { write: (report) => writeArtifacts(manifest, report) },
    runStamps: [str(site.names.invocation_id), ...timeStamps(options.startedAt)],
    jobs: site.profile.threads,
    tool: toolOf(manifest),
    warnings,
  };
}
