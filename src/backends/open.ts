import type { Target } from "../core/model/target.js";
import type { Backend, OpenOptions } from "./backend.js";
import { listAnew, withListedReads } from "./files/listed-reads.js";

/** Each driver is loaded only by the target that needs it. */
export async function openBackend(target: Target, options: OpenOptions): Promise<Backend> {
  switch (target.type) {
    case "duckdb":
      return withListedReads(await (await import("./duckdb/backend.js")).openDuckDb(target, options), listAnew);
    case "spark":
      return (await import("./spark/backend.js")).openSpark(target, options);
    case "delta":
      return withListedReads(await (await import("./delta/backend.js")).openDelta(target, options), listAnew);
  }
}
