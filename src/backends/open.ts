import type { Target } from "../core/model/target.js";
import type { Backend, OpenOptions } from "./backend.js";

/** Each driver is loaded only by the target that needs it. */
export async function openBackend(target: Target, options: OpenOptions): Promise<Backend> {
  switch (target.type) {
    case "duckdb":
      return (await import("./duckdb/backend.js")).openDuckDb(target, options);
    case "spark":
      return (await import("./spark/backend.js")).openSpark(target, options);
    case "delta":
      return (await import("./delta/backend.js")).openDelta(target, options);
  }
}
