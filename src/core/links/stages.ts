/**
 * Where a link is lost inside a query, a part of the query is kept as a helper table, whose changed rows give the link
 * anew. A query is then a series of stages, each kept by key, of which the last is the model's own table.
 */
import { isGlobal } from "../algebra/operators.js";
import { bindColumns, derived, emptyQuery, outputsOf, ref, scan } from "../ir/build.js";
import { itemsFor, select } from "../ir/compose.js";
import type { Query } from "../ir/nodes.js";
import { freeColumns, nodesOf, rewriteQuery, scansOf } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { codeHash } from "../plan/code-hash.js";
import { tableName } from "../relation.js";
import { type Field, leafTypes, typeText } from "../types.js";
import { withHiddenKeys } from "./hidden-keys.js";
import { barriersOf, type Rules, sameKey } from "./keys.js";
import { type Break, FINE, finenessOf, type Link, type Links, linksOf, shapeOf } from "./links.js";
import { combinesExactly, inTwoLevels, SLICE, slicesOf } from "./partials.js";
import { restrictItem } from "./restrict.js";

export interface Stage extends Links {
  /** The `input` of the scans by which later stages read it. */
  readonly id: string;
  readonly query: Query;
  /** It combines partial aggregates, which are few enough to be read whole. */
  readonly combines?: boolean;
}

/** Each after those that it reads. */
export type Stages = readonly Stage[];

export const isStageInput = (input: string): boolean => input.startsWith("#");

export const holdsPartials = ({ query, combines }: Stage): boolean =>
  combines === true || outputsOf(query).some(({ name }) => name === SLICE);

/** Past this, the search for a better layout stops. */
const MOST_STAGES = 8;

/** For each reference to a real input that the stages cannot follow to the end, the clause that is to blame. */
export function breaksOf(stages: Stages): Break[] {
  const blocked = new Map<string, Break>();
  return stages.toReversed().flatMap(({ id, query, breaks, combines }) =>
    scansOf(query).flatMap((each) => {
      const own = combines && isStageInput(each.input) ? undefined : breaks.find(({ scan }) => scan === each);
      const found = own ?? blocked.get(id);
      if (found && isStageInput(each.input)) blocked.set(each.input, found);
      return found && !isStageInput(each.input) ? { ...found, scan: each } : [];
    }),
  );
}

/** A row of it depends on several rows of its tables. */
const isBlock = (query: Query): boolean =>
  query.kind === "set"
    ? query.op !== "union" || !query.all
    : query.kind === "select" && (query.distinct !== undefined || barriersOf(query).length > 0);

/** The outermost blocks inside it that stand by themselves. */
function blocksIn(query: Query, counts = isBlock): Query[] {
  const inner = nodesOf(query).queries.filter((each) => each !== query && freeColumns(each).size === 0);
  const all = inner.filter((each) => scansOf(each).length > 0 && counts(each));
  const recursions = nodesOf(query).queries.filter(({ kind }) => kind === "recursive");
  const nested = new Set(
    [...all, ...recursions].flatMap((each) => nodesOf(each).queries.filter((part) => part !== each)),
  );
  return all.filter((each) => !nested.has(each));
}

/** How many blocks a link's keys do not get into, which would be computed whole for each change. */
function missedBlocks({ query, links }: Stage, rules: Rules): number {
  const blocks = blocksIn(query).filter((block) => block.kind !== "select" || !isGlobal(block.group));
  if (blocks.length === 0) return 0;
  const missedBy = ({ terms }: Link): Query[] => {
    const rows = derived(query, "rows");
    const tests = terms.flatMap(({ position: at, op }, position) => {
      const column = rows.columns[at];
      return column ? { expr: ref(column), op, position } : [];
    });
    const keys = emptyQuery(tests.map(({ expr: { type } }, at) => ({ name: `key_${at}`, type })));
    const narrowed = restrictItem(rows, { tests, keys }, rules);
    const { queries } = nodesOf(select([], narrowed));
    return blocks.filter((block) => queries.includes(block));
  };
  return new Set([...new Map(links.map((link) => [shapeOf(link), link])).values()].flatMap(missedBy)).size;
}

/** Every backend stores it as it is. */
const isStorable = ({ type }: Field): boolean =>
  !typeText(type).includes("TUPLE(") && leafTypes(type).every(({ kind }) => kind !== "NULL" && kind !== "OTHER");

/** A way to compute a query: by its `stages`, and then by `query`, which reads them. */
interface Parted {
  readonly stages: Stages;
  readonly query: Query;
  readonly combines?: boolean;
}

/** A "helper" may have more columns than its query, after those. One of "partials" is neither widened nor split again. */
type Role = "model" | "helper" | "partials";

export class Stager {
  private count = 0;
  private readonly byCode = new Map<string, Stages>();
  private readonly costs = memoized((stage: Stage) => missedBlocks(stage, this.rules));

  constructor(private readonly rules: Rules) {}

  /** The best that is found. */
  stagesOf(query: Query, role: Role): Stages {
    let best = this.finished({ stages: [], query });
    // Only a stored column's collation is known, so no helper could keep one.
    const attempts = this.rules.collates
      ? []
      : [
          () => this.withKeysShown(query, role),
          () => this.withBlocksKept(query, role),
          () => (role === "partials" ? undefined : this.withPartials(query)),
        ];
    for (const attempt of attempts) {
      const other = this.faults(best) > 0 ? attempt() : undefined;
      if (other && other.length <= MOST_STAGES && this.faults(other) < this.faults(best)) best = other;
    }
    return best;
  }

  /** For a query whose groups may turn out to be few and large. */
  forFewGroups(query: Query, usual: Stages): Stages | undefined {
    if (query.kind !== "select" || !query.group || usual.at(-1)?.combines || this.rules.collates) return undefined;
    const isFine = query.items.some(
      ({ name, expr }) =>
        query.group?.keys.some((key) => sameKey(key, expr)) && finenessOf({ name, type: expr.type }) >= FINE,
    );
    const other = isFine || !combinesExactly(query) ? undefined : this.withPartials(query);
    return other && this.faults(other) <= this.faults(usual) ? other : undefined;
  }

  private faults(stages: Stages): number {
    // One that lies behind an aggregate of all rows forces a rebuild only when that comes out differently.
    const summed = stages
      .slice(0, -1)
      .filter(({ query, combines }) => combines && query.kind === "select" && isGlobal(query.group));
    const feeding = stages.filter(({ id }) =>
      summed.some(({ query }) => scansOf(query).some(({ input }) => input === id)),
    );
    const isDamped = ({ scan }: Break): boolean =>
      feeding.some(({ links }) => links.some((link) => link.scan === scan));
    const breaks = breaksOf(stages).reduce((sum, each) => sum + (isDamped(each) ? 50 : 100), 0);
    return breaks + stages.reduce((sum, stage) => sum + this.costs(stage), 0);
  }

  private finished({ stages, query, combines = false }: Parted): Stages {
    return [...new Set(stages), { id: `#${++this.count}`, query, combines, ...linksOf(query, this.rules) }];
  }

  /** The query as a helper table, and what reads that in its place. */
  private kept(query: Query, role: "helper" | "partials", width = outputsOf(query).length): Parted | undefined {
    if (!outputsOf(query).every(isStorable)) return undefined;
    const code = role + codeHash(query);
    const stages = this.byCode.get(code) ?? this.stagesOf(query, role);
    this.byCode.set(code, stages);
    const last = stages.at(-1);
    if (!last || stages.length >= MOST_STAGES) return undefined;
    const stored = scan(tableName("", last.id), bindColumns(outputsOf(last.query)), { input: last.id, alias: "part" });
    const items = itemsFor(stored.columns.slice(0, width)).map((item, at) => ({
      ...item,
      name: outputsOf(query)[at]?.name ?? "",
    }));
    return { stages, query: select(items, stored, { span: query.span }) };
  }

  private withKeysShown(query: Query, role: Role): Stages | undefined {
    if (query.kind !== "select" || role === "partials") return undefined;
    const distinct = query.distinct?.on.length === 0 ? query.distinct : undefined;
    const wide = withHiddenKeys(distinct ? { ...query, distinct: undefined, orderBy: undefined } : query, this.rules);
    if (!wide || !outputsOf(wide).every(isStorable)) return undefined;
    if (role === "helper" && !distinct) return this.stagesOf(wide, "partials");
    const parted = this.kept(wide, "partials", query.items.length);
    return parted?.query.kind === "select"
      ? this.finished({ ...parted, query: { ...parted.query, distinct } })
      : undefined;
  }

  /** Keeps all blocks, and then does without each that is not needed. */
  private withBlocksKept(query: Query, role: Role): Stages | undefined {
    const sets = nodesOf(query).queries.flatMap((each) => (each.kind === "set" ? each.branches : []));
    const branches = sets.filter(
      (branch) => freeColumns(branch).size === 0 && linksOf(branch, this.rules).breaks.length > 0,
    );
    const parts = new Map(
      blocksIn(query, (each) => isBlock(each) || branches.includes(each)).flatMap((block) => {
        const parted = this.kept(block, "helper");
        return parted ? [[block, parted] as const] : [];
      }),
    );
    const keeping = (blocks: readonly Query[]): Stages => {
      const stages = blocks.flatMap((block) => parts.get(block)?.stages ?? []);
      const rest = rewriteQuery(query, { query: (each) => (blocks.includes(each) && parts.get(each)?.query) || each });
      const plain = this.finished({ stages, query: rest });
      const shown = breaksOf(plain).length > 0 ? this.withKeysShown(rest, role) : undefined;
      const wide = shown && [...new Set([...stages, ...shown])];
      return wide && this.faults(wide) < this.faults(plain) ? wide : plain;
    };
    let blocks = [...parts.keys()];
    if (blocks.length === 0) return undefined;
    let best = keeping(blocks);
    for (const block of blocks.length > 1 ? blocks : []) {
      const fewer = blocks.filter((each) => each !== block);
      const other = keeping(fewer);
      if (this.faults(other) <= this.faults(best)) [blocks, best] = [fewer, other];
    }
    return best;
  }

  private withPartials(query: Query): Stages | undefined {
    if (query.kind !== "select" || !query.group || query.limit || query.offset) return undefined;
    const attempts = slicesOf(query, this.rules)
      .slice(0, 2)
      .flatMap((slice) => {
        const levels = inTwoLevels(query, slice, this.rules);
        const parted = levels && this.kept(levels.partials, "partials");
        return parted ? [this.finished({ ...parted, query: levels.totals(parted.query), combines: true })] : [];
      });
    return attempts.sort((a, b) => this.faults(a) - this.faults(b))[0];
  }
}
