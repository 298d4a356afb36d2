/** `on-run-start` and `on-run-end`. */

import type { Ending } from "../../core/model/artifacts.js";
import type { RenderContext } from "../../core/model/body.js";
import type { Project } from "../../core/model/project.js";
import { spliced, tuple, type Value, withReplay } from "../jinja/index.js";
import { resultsOf, resultValue } from "./artifacts/run-results.js";
import type { Manifest } from "./manifest.js";
import { renderHooks } from "./parse.js";
import { isRelation } from "./resource.js";
import { runningEnvironment } from "./template.js";

/** Those of packages run before the project's own. */
function runHooks(
  manifest: Manifest,
  when: "start" | "end",
  context: RenderContext,
  runs: readonly Ending[],
): Promise<string[]> {
  const { packages, root } = manifest.site;
  const moment = `on-run-${when}`;
  const operations = [...packages.slice(1), root].flatMap((owner) =>
    manifest.nodes.filter((each) => each.kind === "operation" && each.owner === owner && each.tags?.includes(moment)),
  );
  if (operations.length === 0) return Promise.resolve([]);
  const results = resultsOf(manifest, runs);
  const built = results.filter(
    ({ resource, status }) => isRelation(resource) && status !== "error" && status !== "skipped",
  );
  const places = new Map(
    built.map(({ resource: { location } }) => [`${location.database}.${location.schema}`, location]),
  );
  const names: Record<string, () => Value> = {
    results: () => (when === "end" ? results.map((result) => resultValue(manifest, result)) : []),
    schemas: () => [...new Set([...places.values()].map(({ schema = null }) => schema))],
    database_schemas: () => [...places.values()].map(({ database = null, schema = null }) => tuple([database, schema])),
  };
  return withReplay((wait) =>
    operations.flatMap((operation) => {
      const { code, span } = operation;
      const environment = runningEnvironment(manifest, operation, { connection: { context, wait }, names });
      const statements = renderHooks({ value: code, span }, environment);
      manifest.compiled.set(operation, spliced(span, statements));
      return statements;
    }),
  );
}

/** Undefined where there are none to run. */
export function hooksOf(manifest: Manifest): Project["hooks"] {
  const { which, isOn } = manifest.site.flags;
  const areOff = which === "freshness" && !isOn("source_freshness_run_project_hooks");
  if (areOff || !manifest.nodes.some(({ kind }) => kind === "operation")) return undefined;
  return (when, context, runs) => runHooks(manifest, when, context, runs);
}
