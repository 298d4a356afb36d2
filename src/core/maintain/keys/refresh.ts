/** Brings one stage's table up to date: by the keys that its inputs' changes lead to, or whole. */

import { counted } from "../../counted.js";
import { placeOf, present } from "../../diagnostic.js";
import { outputsOf, scan, selectAll } from "../../ir/build.js";
import type { Expr, Query } from "../../ir/nodes.js";
import { scansOf } from "../../ir/walk.js";
import { lookupsOf } from "../../links/bindings.js";
import { HIDDEN } from "../../links/hidden-keys.js";
import { columnsIn, type Rules } from "../../links/keys.js";
import { type Link, shapeOf } from "../../links/links.js";
import { SLICE } from "../../links/partials.js";
import type { Narrowing } from "../../links/restrict.js";
import { isStageInput, type Stage } from "../../links/stages.js";
import type { Planner } from "../../plan/plan.js";
import { stage as staging } from "../../plan/plan.js";
import type { TableName } from "../../relation.js";
import type { Spread } from "../../state/provenance.js";
import type { Field } from "../../types.js";
import type { Blame } from "../maintainer.js";
import { type Allowance, type Price, prices } from "./allowance.js";
import { inChangedBuckets, serialIn } from "./buckets.js";
import { deletingCost, FEW_ROWS, incrementCost, type RowsOf, rebuildCost, total } from "./cost.js";
import { type Patch, patchBetween } from "./difference.js";
import { havingKeys, type KeySet, keysReached } from "./keys.js";
import type { Delta } from "./sense.js";
import { rowsForEachKey, sharingColumns } from "./spread.js";

export interface Setting extends Rules {
  readonly allowance: Allowance;
  readonly rowsOf: RowsOf;
  /** Of the inputs and earlier stages that have changed. */
  readonly deltas: ReadonlyMap<string, Delta>;
  /** A stage's query, reading the tables of earlier ones. */
  placed(query: Query): Query;
}

/** What a stage's table holds before the run. */
export interface Stored {
  readonly table: TableName;
  readonly columns: readonly Field[];
  readonly count: number;
  readonly spread?: Spread | undefined;
  /** Its rows, where only some of the table's are kept up to date. */
  readonly rows?: Query;
  /** Present where a patch should say what it adds to the sum of these hashes. */
  readonly hashOf?: ((values: readonly Expr[]) => Expr) | undefined;
}

export const storedRows = ({ table, columns, rows }: Stored): Query => rows ?? selectAll(scan(table, columns));

/** Either the patch, or why the stage is rebuilt, and the share of its rows that are expected to differ. */
export type Attempt = { readonly why: string; readonly blame?: Blame | undefined } & (
  | { readonly patch: Patch | undefined }
  | { readonly share: number }
);

export const byCost: Blame = { on: "cost" };

const nameOf = (input: string): string => (isStageInput(input) ? "a helper table" : input);

/** A helper table's own columns mean nothing to the user, so a key there goes by where its values come from. */
function keysText({ query }: Stage, { terms, count }: KeySet): string {
  const shown = outputsOf(query).map(({ name }) => name);
  if (shown.includes(SLICE)) return `${counted(count, "slice")} of its partial aggregates`;
  const names = terms.map(({ position, value }) => {
    const name = shown[position] ?? "";
    return name.startsWith(HIDDEN)
      ? columnsIn(value.expr)
          .map((column) => (column.name.startsWith(HIDDEN) ? "a key" : column.name))
          .join(" with ")
      : name;
  });
  return `${counted(count, "value")} of ${names.length > 1 ? `(${names.join(", ")})` : names.join()}`;
}

/** Where an input has changed that some reference reads with no link. */
export function brokenBy({ breaks }: Stage, deltas: Setting["deltas"]): Attempt | undefined {
  const broken = breaks.find(({ scan }) => deltas.has(scan.input));
  const { share = 1 } = deltas.get(broken?.scan.input ?? "") ?? {};
  if (!broken) return undefined;
  const { scan, says, span } = broken;
  return { why: `${nameOf(scan.input)} changed, and ${says} (${placeOf(span)})`, blame: { on: "sql", span }, share };
}

const narrowingIn = ({ collates, allowance, rowsOf }: Setting): Narrowing => ({
  collates,
  isLarge: (item) => allowance.isForced || scansOf(selectAll(item)).some(({ input }) => rowsOf(input) > FEW_ROWS),
});

function priceOfKeys(links: readonly Link[], { deltas, rowsOf }: Setting): Price {
  const changedIn = ({ scan: { input } }: Link): number => 2 * (deltas.get(input)?.share ?? 1) * rowsOf(input);
  const lookups = links.flatMap(({ terms }) => lookupsOf(terms.map(({ value }) => value)));
  const lookedUp = lookups.flatMap(({ item }) => scansOf(selectAll(item))).map(({ input }) => rowsOf(input));
  return prices.keys(new Set(links.map(shapeOf)).size, total(links.map(changedIn)), total(lookedUp));
}

/** `query` gives the rows that the table should hold, and is the stage's own but for a filter. It must not be `brokenBy` the changes. */
export async function* byKeys(
  stage: Stage,
  stored: Stored,
  setting: Setting,
  query = setting.placed(stage.query),
): Planner<Attempt> {
  const { deltas, allowance, rowsOf, placed } = setting;
  const changed = [...deltas].filter(([input]) => scansOf(stage.query).some((each) => each.input === input));
  const most = Math.max(...changed.map(([, { share }]) => share));
  const [unknown, { isTooCostly = false } = {}] = changed.find(([, { rows }]) => !rows) ?? [];
  if (unknown !== undefined) {
    const why = isTooCostly
      ? "finding which rows would cost too much of a rebuild"
      : "there is no record of which rows";
    return { why: `${nameOf(unknown)} changed, and ${why}`, blame: isTooCostly ? byCost : undefined, share: most };
  }

  const { spread, count } = stored;
  const own = stage.links.filter(({ scan }) => deltas.has(scan.input));
  const links = spread ? sharingColumns(own, spread) : own;
  const [{ costs, isForced }, table] = [allowance, { query, rowsOf, stored: count }];
  const onlyGains = changed.every(([, delta]) => delta.onlyGains);
  // Where staging the keys is costly, they are first taken to be the same share of the table as of its inputs.
  const [guess, price] = [{ share: allowance.isLimited ? most : 0, sets: 1, onlyGains }, priceOfKeys(links, setting)];
  if (allowance.favoursRebuild(table, guess, price) || !allowance.spend(price))
    return { why: "a rebuild costs less than finding its changed rows", blame: byCost, share: most };

  const changesOf = ({ scan }: Link): Query => present(deltas.get(scan.input)?.rows, "changed rows");
  const reached = yield* keysReached(links, { changesOf, placed });
  if (!reached) return { why: "its changed rows are not known until it runs", share: 1 };
  if ("nullIn" in reached)
    return {
      why: `a NULL changed in ${nameOf(reached.nullIn.scan.input)}, which a subquery compares with every row`,
      share: most,
    };
  const { sets } = reached;
  if (sets.length === 0) return { why: "the changed rows lead to none of its own", patch: undefined };
  const found =
    sets.reduce((sum, set) => sum + set.count * (spread ? rowsForEachKey(set, spread) : 1), 0) / Math.max(count, 1);
  const share = spread ? found : Math.max(found, most);
  const touched = `the changes touch ${sets.map((set) => keysText(stage, set)).join(" and ")}`;
  const increment = { share, sets: sets.length, onlyGains };
  if (allowance.favoursRebuild(table, increment))
    return {
      why: `${touched}, about ${Math.min(100, Math.ceil(share * 100))}% of its ${counted(stored.count, "row")}, so a rebuild costs less`,
      blame: byCost,
      share: Math.min(share, most * 4),
    };

  const narrowing = narrowingIn(setting);
  const [old, fresh] = [havingKeys(storedRows(stored), sets, narrowing), havingKeys(query, sets, narrowing)];
  const patch = yield* patchBetween(`${stored.table.name}_changes`, stored.columns, [old, fresh], stored.hashOf);
  if (!patch) return { why: "its changed rows are not known until it runs", share: 1 };
  const [rebuild, deleting] = [rebuildCost(costs, table), deletingCost(costs, table, patch.deleted)];
  if (!isForced && deleting > rebuild)
    return {
      why: `${touched}, and a rebuild costs less than deleting ${counted(patch.deleted, "row")}`,
      blame: byCost,
      share,
    };
  allowance.earn(rebuild - deleting - incrementCost(costs, table, increment));
  return { why: touched, patch };
}

/** All of the rows anew, and how they differ from the stored ones. */
export async function* compared(
  query: Query,
  stored: Stored,
): Planner<{ readonly rows: Query; readonly patch: Patch | undefined }> {
  const [old, rows] = [storedRows(stored), yield* staging("rebuilt", query)];
  const [before, after] =
    stored.count <= FEW_ROWS ? [old, rows] : yield* inChangedBuckets(old, rows, yield* serialIn(old));
  return {
    rows,
    patch: yield* patchBetween(`${stored.table.name}_changes`, stored.columns, [before, after], stored.hashOf),
  };
}
