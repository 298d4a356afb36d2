/** Histories on the delta target. */
import { ingotOk } from "../cli.js";
import type { Warehouse } from "../warehouse.js";
import type { History, Step } from "./history.js";
import { quickWarehouse } from "./suite.js";

export const lake: Warehouse = {
  ...quickWarehouse(),
  target: "{type: delta, path: lake, settings: {threads: 1}}",
  execute: async (dir, query) => (await ingotOk(dir, "query", "--format", "json", query)).json.map(Object.values),
};

/** No other program writes to the lake or runs SQL on it, so its sources are files. */
export function onLake({ sources, steps, ...rest }: History): History {
  const possible = (step: Step): Step | Step[] =>
    step.kind === "printed-run"
      ? { kind: "run", flags: step.flags ?? [] }
      : ["tamper", "checked-build"].includes(step.kind)
        ? []
        : step;
  return { ...rest, sources: sources.map((source) => ({ ...source, inFiles: true })), steps: steps.flatMap(possible) };
}
