/** Runs a Python model. The other end of this is python/run_dbt_model.py. */
import { type Span, textOf } from "../../core/diagnostic.js";
import type { WorkContext } from "../../core/model/body.js";
import { type Environment, spliced, str, toData, withReplay } from "../jinja/index.js";
import { runPython } from "../python/process.js";
import type { Connection } from "./adapter.js";
import { textAt, valuesOf } from "./config.js";
import type { Manifest } from "./manifest.js";
import { type DbtCall, dbtCalls, evaluateCall } from "./python-calls.js";
import { optionalText, Relation } from "./relation.js";
import type { Resource } from "./resource.js";
import { renderQuery } from "./template.js";

/** The query for a `ref` or a `source`, as a SQL model that made the same call would have it. */
function inputOf(manifest: Manifest, resource: Resource, call: DbtCall, connection: Connection) {
  const { name, args, keywords, span } = call;
  const render = (environment: Environment): Span =>
    spliced(span, [`select * from ${str(evaluateCall(call, environment))}`]);
  const version = optionalText(keywords.get("v") ?? keywords.get("version")) ?? "";
  return {
    call: [name, ...args.map(str), version],
    sql: textOf(renderQuery(manifest, { ...resource, render }, { connection })),
  };
}

export async function runModel(manifest: Manifest, resource: Resource, code: Span, context: WorkContext) {
  const { options, profile } = manifest.site;
  const { name, config, location } = resource;
  const inputs = await withReplay((wait) =>
    dbtCalls(code).flatMap((call) =>
      call.name === "config" ? [] : inputOf(manifest, resource, call, { context, wait }),
    ),
  );
  const target = "database" in profile.target ? profile.target : undefined;
  const request = {
    inputs,
    config: toData(valuesOf(config)),
    this: { ...location, text: str(new Relation(location)) },
    isIncremental: context.incremental && textAt(config, "materialized") === "incremental",
    extensions: target?.extensions ?? [],
    secrets: target?.createSecrets ?? [],
    settings: { ...target?.settings, ...target?.sessionSettings },
  };
  return runPython(
    options,
    { name, code, request, runner: "run_dbt_model.py", importPaths: profile.modulePaths },
    context,
  );
}
