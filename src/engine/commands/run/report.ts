/** What a run did, as data and in words. */

import { counted } from "../../../core/counted.js";
import type { Diagnostic } from "../../../core/diagnostic.js";
import type { Method, Work } from "../../../core/maintain/maintainer.js";
import type { Cause } from "../../../core/maintain/staleness.js";
import type { TableName } from "../../../core/relation.js";
import { type Window, windowJson, windowsOf } from "../../../core/time.js";
import { windowsText } from "../../../core/windows-text.js";
import type { Commit } from "../../execute/executor.js";
import type { Propagated } from "./propagate.js";

export interface NodeResult extends Omit<Work, "status"> {
  readonly name: string;
  readonly kind: "model" | "seed";
  readonly status: "ran" | "fresh" | "skipped" | "failed";
  readonly method?: Method;
  /** @internal */
  readonly commits?: readonly Commit[];
  /** @internal Where its table was when the run began, if that was under another name. */
  readonly movedFrom?: TableName | undefined;
  /** The failed model that it rests on, or the failed check that kept its rows from being published. */
  readonly blockedBy?: string | undefined;
  /** @internal */
  readonly startedAt?: number | undefined;
  readonly seconds: number;
}

export interface RunResult {
  readonly status: "ok" | "error";
  /** In dependency order. */
  readonly nodes: readonly NodeResult[];
  readonly diagnostics: readonly Diagnostic[];
  /** For `landed`: what the landed periods dirty. */
  readonly dirty?: Pick<Propagated, "edges" | "extents"> | undefined;
  /** @internal An environment's copies, the project's hooks, and the dropping of helper tables that are no longer kept. */
  readonly before?: readonly Commit[];
  /** @internal */
  readonly after?: readonly Commit[];
  /** Models that were left out although something that they read has changed. */
  readonly leftOut: readonly string[];
}

function causeText(cause: Cause): string {
  switch (cause.kind) {
    case "missing":
      return cause.dropped ? "it was dropped" : "not built yet";
    case "code":
      return "the model changed";
    case "basis":
      return "a setting of the target, or the columns of an input, changed";
    case "foreign":
      return "its stored rows are not the recorded ones";
    case "asked":
      return "asked for";
    case "volatile":
      return cause.says ?? "its SQL reads the clock, random() or something undeclared";
    case "moved":
      return `${cause.from} moves to ${cause.to}`;
    case "surplus":
      return "no input reaches this far any more";
    case "input":
      return `${cause.input} changed`;
    case "upstream":
      return `${cause.input} is stale`;
  }
}

export interface Reason {
  readonly cause: Cause;
  /** Absent for a table or view as a whole. */
  readonly windows?: readonly Window[];
}

/** Each cause once, with the partitions that it applies to. */
export function reasonsOf(
  { causes = [], partitions }: Pick<Work, "causes" | "partitions">,
  onlyDue: boolean,
): Reason[] {
  const groups = new Map<string, { readonly cause: Cause; readonly starts: number[] }>();
  for (const partition of partitions?.statuses.filter(({ due }) => due || !onlyDue) ?? []) {
    for (const cause of partition.causes) {
      const group = groups.get(causeText(cause)) ?? { cause, starts: [] };
      groups.set(causeText(cause), group);
      group.starts.push(partition.start);
    }
  }
  const grain = partitions?.grain ?? "day";
  return [
    ...causes.map((cause) => ({ cause })),
    ...[...groups.values()].map(({ cause, starts }) => ({ cause, windows: windowsOf(starts, grain) })),
  ];
}

/** The partitions that are stale or missing, and that the run did not write. */
export function leftStale({ partitions }: Pick<Work, "partitions">): Window[] {
  const left = partitions?.statuses.filter(({ due, causes }) => !due && causes.length > 0) ?? [];
  return windowsOf(
    left.map(({ start }) => start),
    partitions?.grain ?? "day",
  );
}

function partitionsText({ computed, changed, written = [] }: NodeResult): string {
  return `${computed} partition${computed === 1 ? "" : "s"} computed, ${changed ?? 0} changed ${windowsText(written)}`.trim();
}

/** Why it was brought up to date by its method. */
export function whyOf(node: NodeResult): string {
  if (node.status === "fresh") return "nothing that it reads has changed";
  return node.why ?? [...new Set(reasonsOf(node, true).map(({ cause }) => causeText(cause)))].join(", ");
}

export const methodText = (method: Method | undefined): string =>
  method === "keys" ? "by key" : method === "partials" ? "by partial aggregates" : "whole";

export function summaryOf(node: NodeResult): string {
  const { status, method, computed, causes = [], why, blockedBy, deleted, inserted } = node;
  if (blockedBy !== undefined) return `${status === "failed" ? "not published, " : ""}because ${blockedBy} failed`;
  if (status === "ran" && computed !== undefined && method !== "keys")
    return [partitionsText(node), why ?? []].flat().join("; ");
  if (why === undefined) return causes.map(causeText).join(", ");
  const rows =
    method === "whole" || inserted === undefined
      ? ""
      : `, ${counted(deleted ?? 0, "row")} deleted and ${counted(inserted, "row")} inserted`;
  return `${methodText(method)}${rows}: ${why}`;
}

export const windowsJson = (windows: readonly Window[]): [string, string][] => windows.map(windowJson);

export const reasonText = ({ cause, windows }: Reason): string =>
  `${windows ? `${windowsText(windows)}: ` : ""}${causeText(cause)}`;

export const reasonJson = ({ cause, windows }: Reason): object => ({
  ...cause,
  message: causeText(cause),
  ...(windows && { windows: windowsJson(windows) }),
});

export interface NodeJson {
  readonly name: string;
  readonly status: NodeResult["status"];
  readonly method: Method | undefined;
  readonly why: string;
  readonly rows_deleted: number | null;
  readonly rows_inserted: number | null;
  readonly partitions_computed: number;
  readonly partitions_changed: number;
  readonly written: readonly (readonly [string, string])[];
  readonly read: Readonly<Record<string, readonly (readonly [string, string])[]>>;
  readonly reasons: readonly object[];
  readonly left_stale: readonly (readonly [string, string])[];
  readonly kept: readonly (readonly [string, string])[];
  readonly seconds: number;
}

export const nodeJson = (node: NodeResult): NodeJson => ({
  name: node.name,
  status: node.status,
  method: node.method,
  why: node.blockedBy === undefined ? whyOf(node) : summaryOf(node),
  rows_deleted: node.deleted ?? (node.status === "fresh" ? 0 : null),
  rows_inserted: node.inserted ?? (node.status === "fresh" ? 0 : null),
  partitions_computed: node.computed ?? 0,
  partitions_changed: node.changed ?? 0,
  written: windowsJson(node.written ?? []),
  read: Object.fromEntries([...(node.read ?? [])].map(([input, windows]) => [input, windowsJson(windows)])),
  reasons: reasonsOf(node, true).map(reasonJson),
  left_stale: windowsJson(leftStale(node)),
  kept: windowsJson(node.kept ?? []),
  seconds: Math.round(node.seconds * 1000) / 1000,
});
