/** The selectors that compare with the artifacts under `--state`. */
import { z } from "zod";
import { type Diagnostic, failure, warning } from "../../../core/diagnostic.js";
import { manifestJson } from "../artifacts/manifest-json.js";
import type { JsonObject } from "../fields.js";
import { readArtifact, runResults, savedManifest } from "../last-run.js";
import type { Manifest } from "../manifest.js";
import { brokenContracts, selectByState, stateSelectors } from "../state.js";
import { badSelector } from "./spec.js";

/** Each gives unique ids. */
export interface Saved {
  byState(value: string): ReadonlySet<string>;
  byResult(value: string): ReadonlySet<string>;
  bySourceStatus(value: string): ReadonlySet<string>;
}

const freshness = z.object({
  results: z.array(z.object({ unique_id: z.string(), max_loaded_at: z.string().nullish() })),
});

const statuses = ["success", "error", "fail", "warn", "pass", "skipped", "partial success", "no-op", "runtime error"];

export function savedState(manifest: Manifest, warn: (found: Diagnostic) => void): Saved {
  const { options, flags } = manifest.site;
  function folder(method: string): string {
    if (flags.state !== undefined) return flags.state;
    throw badSelector(`${method}: needs the artifacts of an earlier command.`, "Name their folder with --state.");
  }
  const badValue = (method: string, value: string, all: readonly string[]): Error =>
    badSelector(`${method}: cannot be ${value}.`, `Choose from: ${all.join(", ")}.`);

  function judgeContracts(now: JsonObject, old: JsonObject): void {
    for (const { id, isVersioned, changes } of brokenContracts(now, old, new Date(options.startedAt).toISOString())) {
      const message = `The contract of ${id} is broken for its readers: ${changes.join("; ")}.`;
      const broken: Diagnostic = {
        code: "broken-contract",
        message,
        help: "Make the change in a new version of the model.",
      };
      if (isVersioned) throw failure(broken);
      warn(warning(broken));
    }
  }

  let pair: readonly [JsonObject, JsonObject] | undefined;
  return {
    byState(value) {
      // The saved one has its credentials hidden, so the same is done to this one.
      const current = (): JsonObject => options.secrets?.hideIn(manifestJson(manifest)) ?? manifestJson(manifest);
      pair ??= [current(), savedManifest(options, folder("state"))];
      const ids = selectByState(...pair, value);
      if (!ids) throw badValue("state", value, stateSelectors);
      if (["modified", "unmodified", "modified.contract"].includes(value)) judgeContracts(...pair);
      return ids;
    },
    byResult(value) {
      if (!statuses.includes(value)) throw badValue("result", value, statuses);
      const { results } = readArtifact(options, folder("result"), "run_results.json", runResults);
      return new Set(results.filter(({ status }) => status === value).map(({ unique_id }) => unique_id));
    },
    bySourceStatus(value) {
      if (value !== "fresher") throw badValue("source_status", value, ["fresher"]);
      const timesIn = (place: string): Map<string, number> =>
        new Map(
          readArtifact(options, place, "sources.json", freshness).results.flatMap(({ unique_id, max_loaded_at }) =>
            max_loaded_at ? [[unique_id, Date.parse(max_loaded_at)] as const] : [],
          ),
        );
      const [before, now] = [timesIn(folder("source_status")), timesIn(flags.targetPath)];
      return new Set([...now].flatMap(([id, time]) => (time > (before.get(id) ?? -Infinity) ? id : [])));
    },
  };
}
