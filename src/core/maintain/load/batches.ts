/** The batches that one run of a microbatch model writes. */
import { failure } from "../../diagnostic.js";
import { limits } from "../../limits.js";
import type { Microbatch } from "../../model/load.js";
import type { Model } from "../../model/project.js";
import {
  ceilTo,
  countPartitions,
  type Instant,
  partitionAt,
  partitionsIn,
  stepPartitions,
  type Window,
} from "../../time.js";

export interface Timing {
  readonly now: Instant;
  readonly window: Window | undefined;
  readonly incremental: boolean;
}

/** A first run starts at `begin`. A later one does the current batch and `lookback` before it, and fills no gap. */
export function batchesOf(
  model: Model,
  { grain, begin, lookback }: Microbatch,
  { now, window, incremental }: Timing,
): Window[] {
  const end = ceilTo(now, grain);
  const covered = window ?? {
    start: incremental ? stepPartitions(end, grain, -lookback - 1) : Math.min(begin, end - 1),
    end,
  };
  const count = countPartitions(covered, grain);
  if (count > limits.partitions) {
    throw failure({
      code: "too-many-partitions",
      span: model.span,
      message: `${model.name} would run ${count} batches, and the limit is ${limits.partitions}.`,
      help: "Set a later begin or a larger batch_size, or give a shorter window.",
    });
  }
  return partitionsIn(covered, grain).map((start) => partitionAt(start, grain));
}
