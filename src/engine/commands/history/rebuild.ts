/** Why a run rebuilt a table whole. It is worked out as the run ends, so `history` needs neither the target nor the old SQL. */
import * as z from "zod";
import { IngotError, isWritten, locate, placeOf, type Span, textOf } from "../../../core/diagnostic.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { asWhole } from "../../../core/maintain/whole.js";
import type { Model } from "../../../core/model/project.js";
import type { Workspace } from "../../workspace.js";
import { type NodeResult, whyOf } from "../run/report.js";

export const rebuildSchema = z.object({
  /** One of `occasions`, or "refresh-full", "cost", "sql" or "other". */
  reason: z.string(),
  why: z.string(),
  /** A change in its inputs is likely to have the same result. */
  recurs: z.boolean(),
  place: z.string().optional(),
  clause: z.string().optional(),
});
export type Rebuild = z.infer<typeof rebuildSchema>;

/** By the kind of a cause: the reasons for which any table is rebuilt, once. */
const occasions = new Map([
  ["missing", "first-build"],
  ["code", "edit"],
  ["basis", "settings-or-columns"],
  ["foreign", "unrecorded-rows"],
  ["asked", "full-refresh"],
]);

export const occasionAmong = (causes: readonly { readonly kind: string }[] = []): string | undefined =>
  causes.map(({ kind }) => occasions.get(kind)).find(Boolean);

const LONGEST_CLAUSE = 120;

/** What a template gave may hold the rows of a query, so of that only the line that was written is kept. */
function clauseAt(ws: Workspace, given: Span | undefined): Pick<Rebuild, "place" | "clause"> {
  if (!isWritten(given)) return {};
  const span = ws.secrets.hideIn(given);
  const { origin } = span.file;
  const [own, line] = [textOf(span), locate(span).lineText];
  // A span may be as little as the number after LIMIT, which its line makes plain.
  const isLineBetter = line.includes(own) && line.trim().length <= LONGEST_CLAUSE;
  const written = origin ? origin(span.start) && line : isLineBetter ? line : own;
  const text = written?.replace(/\s+/g, " ").trim();
  const clause = text && text.length > LONGEST_CLAUSE ? `${text.slice(0, LONGEST_CLAUSE)}…` : text;
  return { place: placeOf(span), clause };
}

/** Why no change in any of its inputs can be followed, as `explain` has it. Rendering a template again could run SQL. */
async function obstacleOf(ws: Workspace, model: Model): Promise<Omit<Rebuild, "recurs"> | undefined> {
  if (model.body.kind !== "sql") return undefined;
  if (maintainerOf(model) === asWhole && ws.project.format === "native")
    return { reason: "refresh-full", why: "it has `refresh: full`", place: model.span.file.path };
  const { followingsOf } = await import("../explain/maintenance.js");
  const all = await followingsOf(ws, model).catch((error: unknown) => {
    if (error instanceof IngotError) return [];
    throw error;
  });
  const followings = [...all.values()];
  const [first] = followings;
  if (first?.by !== "whole" || followings.some(({ by }) => by !== "whole")) return undefined;
  return { reason: "sql", why: first.why, ...clauseAt(ws, first.span) };
}

/** Undefined unless the node is a model that was rebuilt whole. */
export async function rebuildOf(ws: Workspace, node: NodeResult, fullRefresh: boolean): Promise<Rebuild | undefined> {
  const model = ws.compiler.node(node.name);
  if (node.status !== "ran" || node.method !== "whole" || model.kind !== "model") return undefined;
  const { blame, causes = [] } = node;
  const why = whyOf(node);
  const cause = occasionAmong(causes) ?? (fullRefresh ? "full-refresh" : undefined);
  // A table that is taken over has no record and counts as not built, but it has rows.
  const occasion = cause === "first-build" && node.deleted ? "unrecorded-rows" : cause;
  if (blame && !occasion) {
    const placed = blame.on === "sql" ? clauseAt(ws, blame.span) : {};
    return { reason: blame.on, why: why.replace(` (${placed.place})`, ""), recurs: true, ...placed };
  }
  const obstacle = await obstacleOf(ws, model);
  if (obstacle) return { ...obstacle, reason: occasion ?? obstacle.reason, recurs: true };
  return { reason: occasion ?? "other", why, recurs: !occasion };
}
