/** What became of each node: `results` in on-run-end, and run_results.json. */

import { counted } from "../../../core/counted.js";
import { textOf } from "../../../core/diagnostic.js";
import type { Ending, Report } from "../../../core/model/artifacts.js";
import { moment, own, type Value } from "../../jinja/index.js";
import { listOf, textAt } from "../config.js";
import { dictOf, type Fields, fieldsIn, type JsonObject, jsonOf } from "../fields.js";
import type { Manifest } from "../manifest.js";
import { relationName, resourceValue } from "../node.js";
import { isRelation, type Resource, uniqueId } from "../resource.js";
import { elapsedSeconds, metadataOf, timeText } from "./metadata.js";

export interface Result extends Omit<Ending, "name" | "kind"> {
  readonly resource: Resource;
  /** dbt's word for it. */
  readonly status: string;
}

const nodeWords = { failed: "error", skipped: "skipped" };
const sourceWords = { passed: "pass", warned: "warn", failed: "error", error: "runtime error" };
/** For a test that counts no rows. */
const usualFailures = { passed: 0, failed: 1 };
const testWords = { passed: "pass", warned: "warn", failed: "fail", error: "error", skipped: "skipped" };

/** In dbt's words, which alerting tools parse. */
function withVerdict(result: Result): Result {
  const { resource, status, failures } = result;
  if (resource.kind !== "test" || (status !== "fail" && status !== "warn")) return result;
  const limit = textAt(resource.config, status === "fail" ? "error_if" : "warn_if") ?? "!= 0";
  return { ...result, message: `Got ${counted(failures ?? 0, "result")}, configured to ${status} if ${limit}` };
}

/** The check of a constraint is no node in dbt: its model fails. A fresh model is a success. */
export function resultsOf({ nodes }: Manifest, runs: readonly Ending[]): Result[] {
  const keyOf = (resource: Resource): string => `${isRelation(resource) ? "" : resource.kind} ${resource.name}`;
  const named = new Map(nodes.map((each) => [keyOf(each), each]));
  return runs
    .flatMap(({ kind, name, status = "", ...rest }) => {
      const test = kind === "check" ? "test" : kind === "test" ? "unit_test" : "";
      const resource = named.get(`${test} ${name}`);
      return resource
        ? {
            ...rest,
            ...(test && { failures: rest.failures ?? own(usualFailures, status) }),
            resource,
            status: own<string>(test ? testWords : kind === "source" ? sourceWords : nodeWords, status) ?? "success",
          }
        : [];
    })
    .map(withVerdict);
}

function resultFields(result: Omit<Result, "resource">, time: (at: number) => Value): Fields {
  const { status, seconds = 0, startedAt, failures, message, inserted: rows } = result;
  const phase = (name: string, from: number, length: number): Fields => ({
    name,
    started_at: time(from),
    completed_at: time(from + length),
  });
  const isDone = status !== "skipped" && status !== "error";
  return {
    ...{ status, thread_id: "MainThread", execution_time: seconds },
    timing:
      startedAt === undefined
        ? []
        : [phase("compile", startedAt, 0), phase("execute", startedAt, Math.round(seconds * 1000))],
    adapter_response: isDone ? { _message: "OK", ...(rows !== undefined && { rows_affected: BigInt(rows) }) } : {},
    message: message ?? (status === "success" ? "OK" : null),
    failures: failures === undefined ? null : BigInt(Math.trunc(failures) || 0),
    batch_results: null,
  };
}

function compiledFields({ compiled }: Manifest, resource: Resource): Fields {
  const sql = compiled.get(resource);
  return { compiled: resource.kind === "seed" ? null : sql !== undefined, compiled_code: sql && textOf(sql) };
}

/** One of dbt's objects: it has these attributes, and `to_dict()` gives them with times as text. */
const objectOf = (attributes: Map<Value, Value>, plain: Value = attributes): Value =>
  new Map(attributes).set("to_dict", () => plain);

export function resultValue(manifest: Manifest, result: Result): Value {
  const node = new Map([...resourceValue(result.resource), ...dictOf(compiledFields(manifest, result.resource))]);
  const plain = dictOf({ ...resultFields(result, timeText), node });
  const fields = dictOf(resultFields(result, (at) => moment(BigInt(at) * 1000n, "naive")));
  const timing = listOf(fields.get("timing")).map((phase, at) =>
    objectOf(dictOf(fieldsIn(phase)), listOf(plain.get("timing"))[at]),
  );
  return objectOf(fields.set("node", objectOf(node)).set("timing", timing), plain);
}

const plainResultJson = (id: string, result: Omit<Result, "resource">, more: Fields = {}): JsonObject =>
  jsonOf({
    ...{ ...resultFields(result, timeText), unique_id: id },
    ...{ compiled: false, compiled_code: null, relation_name: null, ...more },
  });

const resultJson = (manifest: Manifest, { resource, ...result }: Result): JsonObject =>
  plainResultJson(uniqueId(resource), result, {
    ...compiledFields(manifest, resource),
    relation_name: resource.kind === "seed" ? null : relationName(resource),
  });

/** The hooks that were rendered have run. A fault that is no node's is theirs. */
function hookResults({ nodes, compiled }: Manifest, moment: string, fault?: string): Result[] {
  const ran = nodes.filter((each) => each.kind === "operation" && each.tags?.includes(moment) && compiled.has(each));
  return ran.map((resource) => ({
    resource,
    status: fault ? "error" : "success",
    message: fault,
    failures: fault ? 1 : 0,
  }));
}

/** A build has a result for each selected exposure and saved query, though there is nothing to do for them. */
function idleResults({ site, nodes, parents }: Manifest, results: readonly Result[]): Result[] {
  const idle = nodes.filter(({ kind }) => kind === "exposure" || kind === "saved_query");
  if (site.flags.which !== "build" || idle.length === 0 || results.length === 0) return [];
  const unbuilt = new Set(
    results.flatMap(({ resource, status }) => (status === "error" || status === "skipped" ? resource : [])),
  );
  return idle
    .filter((each) => site.selection.ids?.().has(uniqueId(each)))
    .map((resource) =>
      parents(resource).some((each) => unbuilt.has(each))
        ? { resource, status: "skipped" }
        : { resource, status: "no-op", message: "NO-OP", failures: 0 },
    );
}

function operationJson({ macros, site }: Manifest, { macro, failed }: NonNullable<Report["operation"]>): JsonObject {
  const [id] = [site.root, ...site.packages].flatMap((owner) => macros.calledIn(`{{ ${macro}() }}`, owner));
  const result = { status: failed ? "error" : "success", failures: Number(failed) };
  return plainResultJson(id ?? `macro.${site.root.name}.${macro}`, {
    ...result,
    startedAt: site.options.startedAt,
    seconds: elapsedSeconds(site),
  });
}

export function runResultsJson(manifest: Manifest, { endings = [], operation, fault }: Report): JsonObject {
  const { site } = manifest;
  const ended = resultsOf(manifest, endings);
  const results = [
    ...hookResults(manifest, "on-run-start", endings.length > 0 ? undefined : fault),
    ...ended,
    ...idleResults(manifest, ended),
    ...hookResults(manifest, "on-run-end", fault),
  ];
  return {
    metadata: metadataOf(site, "run-results/v6"),
    results: operation ? [operationJson(manifest, operation)] : results.map((each) => resultJson(manifest, each)),
    elapsed_time: elapsedSeconds(site),
    args: jsonOf(fieldsIn(site.flags.args)),
  };
}
