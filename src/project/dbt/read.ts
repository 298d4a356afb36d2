/** Reads a dbt project. */
import { type Diagnostic, IngotError, present, warning } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import type { NodeRun, Project } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { blockName, own, str, timeStamps, truthy, type Value, withReplay } from "../jinja/index.js";
import { readChecks } from "./checks.js";
import { unsupported } from "./config.js";
import { discover } from "./discover.js";
import { type Manifest, manifestOf } from "./manifest.js";
import { nodesOf } from "./nodes.js";
import { renderHooks } from "./parse.js";
import { type Resource, resourceValue, uniqueId } from "./resource.js";
import { readContents } from "./schema-files.js";
import { readSite } from "./site.js";
import { readSources } from "./sources.js";
import { runningEnvironment } from "./template.js";
import { readUnitTests } from "./unit-tests.js";

/** One of the `results` that on-run-end sees. */
function resultValue(resource: Resource, { status, seconds = 0 }: NodeRun): Value {
  const word = status === "failed" ? "error" : status === "skipped" ? status : "success";
  const result = new Map<Value, Value>(
    Object.entries({
      ...{ node: resourceValue(resource), status: word, message: word === "success" ? "OK" : null, failures: null },
      ...{ execution_time: seconds, timing: [], thread_id: "MainThread", adapter_response: new Map() },
    }),
  );
  return new Map([...result, ["to_dict", () => result]]);
}

/** Those of packages run before the project's own. */
function runHooks(
  manifest: Manifest,
  when: "start" | "end",
  context: RenderContext,
  nodes: readonly NodeRun[],
): Promise<string[]> {
  const { packages, root, profile } = manifest.site;
  const byName = new Map(manifest.resources.map((resource) => [resource.name, resource]));
  const runs = nodes.map((node) => ({ node, resource: present(byName.get(node.name)) }));
  const names = {
    selected_resources: () => runs.map(({ resource }) => uniqueId(resource)),
    results: () => runs.flatMap(({ node, resource }) => (node.status ? resultValue(resource, node) : [])),
    schemas: () => [...new Set(runs.flatMap(({ resource }) => resource.location.schema ?? []))],
  };
  return withReplay((wait) =>
    [...packages.slice(1), root].flatMap((owner) => {
      const name = `on-run-${when}`;
      const hooks = owner.settings.at(name).rendered(undefined);
      const operation: Resource = {
        ...{ kind: "operation", name, declared: name, owner, fqn: [owner.name, name], span: hooks.span },
        ...{ properties: [], references: [], config: new Map() },
        location: { database: profile.database, schema: profile.target.schema, identifier: name },
      };
      const environment = runningEnvironment(manifest, operation, { connection: { context, wait }, names });
      return hooks.items().flatMap((hook) => renderHooks(hook, environment));
    }),
  );
}

/** The parts of dbt that write tables. ingot has its own, and never calls a project's. */
const internals: Readonly<Record<string, RegExp>> = {
  materialization: /^(view|table|incremental|snapshot|seed|test)$/,
  macro:
    /^(default__|duckdb__)?(create_(table|view)_as|create_csv_table|load_csv_rows|get_(delete_insert_)?merge_sql|snapshot_(get_time|hash_arguments|merge_sql|staging_table))$/,
};

/** What changes a table under dbt and is left undone here, each named once. */
function leftUndone({ site, resources }: Manifest): Diagnostic[] {
  const settings: readonly [string, string, readonly Resource["kind"][]][] = [
    ["persist_docs", "comments from persist_docs", ["model", "snapshot", "seed"]],
    ["indexes", "indexes", ["model", "snapshot", "seed"]],
    ["plugin", "plugins", ["model"]],
  ];
  return [
    ...settings.flatMap(([key, feature, kinds]) => {
      const setting = resources
        .find(({ kind, config }) => kinds.includes(kind) && truthy(config.get(key)?.value))
        ?.config.get(key);
      return setting ? unsupported(feature, setting.span, "The table is built without them.") : [];
    }),
    ...site.macros
      .blocks(site.root.name)
      .filter((block) => own(internals, block.tag)?.test(blockName(block)))
      .map((block) =>
        unsupported(`replacing dbt's own ${block.tag}s`, block.span, `The usual ${blockName(block)} is used.`),
      ),
  ].map(warning);
}

export async function readDbtProject(options: ReadOptions): Promise<Project> {
  const site = readSite(options);
  const contents = site.packages.map((owner) => readContents(site, owner));
  const manifest = manifestOf(
    site,
    contents.flatMap((each) => [...readSources(site, each), ...discover(site, each)]),
  );
  const unknown = manifest.resources.flatMap((resource) =>
    resource.references
      .filter((reference) => !manifest.find(reference, resource))
      .map((reference) => ({ ...manifest.unknown(reference), model: resource.name })),
  );
  if (unknown.length > 0) throw new IngotError(unknown);
  const warnings = [...site.profile.warnings, ...leftUndone(manifest)];
  return {
    format: "dbt",
    name: site.root.name,
    root: options.root,
    target: site.profile.target,
    nodes: nodesOf(manifest),
    functions: [],
    checks: readChecks(manifest, contents, (found) => warnings.push(found)),
    tests: contents.flatMap((each) => readUnitTests(manifest, each)),
    vars: {},
    hooks: (when, context, nodes) => runHooks(manifest, when, context, nodes),
    runStamps: [str(site.names.invocation_id), ...timeStamps(options.startedAt)],
    jobs: site.profile.threads,
    warnings,
  };
}
