/** sources.json: what `source freshness` found. */
import type { SourceAge } from "../../../core/model/artifacts.js";
import { yearOne } from "../../../core/time.js";
import type { JsonObject } from "../fields.js";
import type { Manifest } from "../manifest.js";
import { nodeOf } from "../node.js";
import { type Resource, uniqueId } from "../resource.js";
import { elapsedSeconds, metadataOf, timeText } from "./metadata.js";

const words = { passed: "pass", warned: "warn", failed: "error" };

function ageJson(
  source: Resource,
  { status, loadedAt = yearOne, measuredAt, seconds, message }: SourceAge,
): JsonObject {
  const unique_id = uniqueId(source);
  if (status === "error") return { unique_id, status: "runtime error", error: message ?? null };
  const started = measuredAt - Math.round(seconds * 1000);
  return {
    ...{ unique_id, status: words[status], criteria: nodeOf(source).freshness },
    max_loaded_at: timeText(loadedAt).replace("Z", "+00:00"),
    snapshotted_at: timeText(measuredAt).replace("Z", "+00:00"),
    max_loaded_at_time_ago_in_s: (measuredAt - loadedAt) / 1000,
    timing: [{ name: "execute", started_at: timeText(started), completed_at: timeText(measuredAt) }],
    ...{ adapter_response: { _message: "OK" }, thread_id: "MainThread", execution_time: seconds },
  };
}

export function sourcesJson({ site, resources }: Manifest, ages: readonly SourceAge[]): JsonObject {
  const sources = new Map(resources.map((each) => [each.name, each]));
  const results = ages.flatMap((age) => [sources.get(age.name) ?? []].flat().map((source) => ageJson(source, age)));
  return { metadata: metadataOf(site, "sources/v3"), results, elapsed_time: elapsedSeconds(site) };
}
