/**
 * Top-down: which rows of each part of a query can matter to one output partition.
 *
 * Each part is asked for the rows that satisfy a formula. Over narrowed tables it must give exactly the same such rows
 * as over whole ones. Its other rows may be wrong, but what `Rows` knows holds of them too, so they never pass for
 * rows that were asked for. Reading more than was asked changes nothing.
 */
import { conjuncts, outputsOf } from "../ir/build.js";
import type {
  AnySubquery,
  Derived,
  Expr,
  From,
  FromItem,
  Join,
  Query,
  Scan,
  Select,
  Subquery,
  WindowCall,
} from "../ir/nodes.js";
import { boundColumns, childrenOf, columnsAmong, queryOf, subexpressions } from "../ir/walk.js";
import type { Clock } from "../time.js";
import { findNamed } from "../types.js";
import { holds, matches, type Term } from "./conditions.js";
import { type Grains, isClosed } from "./distance.js";
import { stackProofs } from "./folds.js";
import { all, always, any, type Formula, notNull, type Variable, within } from "./formula.js";
import { sightOf } from "./frames.js";
import { timeVariable } from "./readings.js";
import type { Rows } from "./rows.js";
import { type Knowledge, solve, unknown } from "./solve.js";
import { type Box, boxOf, inBox, isSubBox, isTied } from "./summary.js";
import type { Terms } from "./terms.js";

/** A construct that looks beyond the rows that it is asked for. */
export type Construct =
  | { readonly kind: "window"; readonly node: WindowCall }
  | { readonly kind: "limit" | "distinct" | "group"; readonly node: Select }
  | { readonly kind: "subquery"; readonly node: Subquery | AnySubquery }
  | { readonly kind: "join" | "asof"; readonly node: Join }
  | { readonly kind: "recursion"; readonly node: Query };

/** A subquery in FROM looks no further than it is asked to, but a waiver can still make it partition-local. */
export type Waivable = Construct | { readonly kind: "derived"; readonly node: Derived };

export interface Step {
  readonly construct: Construct;
  /** Whether the tie to the output partition ends here. */
  cuts(): boolean;
}

/** The rows that are asked for, and how they came to be. */
interface Need {
  readonly rows: Formula;
  /** What holds of the enclosing queries' columns. */
  readonly outer: Formula;
  readonly trail: readonly Step[];
  /** Inside a subquery or a group that counts as partition-local. */
  readonly local: boolean;
}

export interface Read extends Pick<Need, "trail" | "local"> {
  readonly scan: Scan;
  /** Where the clock of a row that matters lies. Undefined when no row does. */
  readonly clock: Knowledge | undefined;
  /** The same for each column. */
  columns(): Box;
}

export interface Demands {
  readonly reads: readonly Read[];
  /** Each WHERE, with the rows that are asked of it. */
  readonly filters: readonly { readonly select: Select; readonly rows: Formula }[];
}

export interface Walk {
  readonly rows: Rows;
  readonly origin: Grains;
  clockOf(scan: Scan): Clock | undefined;
  isWaived(construct: Waivable): boolean;
}

/** A query that is asked for more different things than this is asked for everything. */
const maxDemands = 64;

const nowhereNear = (count: number): Box => Array.from({ length: count }, () => unknown);
const variablesOf = (terms: readonly Term[]): Variable[] => terms.map((term) => term.variable);
const factsOf = (terms: readonly Term[]): Formula => all(...terms.map((term) => term.facts));

export function clausesAfterGrouping(select: Select): Expr[] {
  const { items, qualify, distinct, orderBy = [] } = select;
  return [
    ...items.map((item) => item.expr),
    ...conjuncts(qualify),
    ...(distinct?.on ?? []),
    ...orderBy.map((each) => each.expr),
  ];
}

class Walker implements Demands {
  readonly reads: Read[] = [];
  readonly filters: Demands["filters"][number][] = [];
  private readonly asked = new Map<Query, { readonly box: Box; readonly local: boolean }[]>();
  private readonly rows: Rows;

  constructor(private readonly walk: Walk) {
    this.rows = walk.rows;
  }

  private box(rows: Formula, variables: readonly Variable[]): Box {
    return boxOf(rows, variables, this.walk.origin);
  }

  private isTied(rows: Formula, from: From | undefined): boolean {
    return isTied(this.box(rows, this.rows.variables.ofColumns(boundColumns(from))));
  }

  /** What `rows` says of these values, and of nothing else. */
  private only(rows: Formula, terms: readonly Term[]): Formula {
    const variables = variablesOf(terms);
    return all(factsOf(terms), inBox(this.box(all(rows, factsOf(terms)), variables), variables));
  }

  private through(need: Need, rows: Formula, construct: Construct, cuts: Step["cuts"]): Need {
    return { ...need, rows: all(need.outer, rows), trail: [...need.trail, { construct, cuts }] };
  }

  /** `box` covers the query's columns, then those that it takes from outside. */
  query(query: Query, wanted: Box, { trail, local }: Pick<Need, "trail" | "local">): void {
    const earlier = this.asked.get(query) ?? [];
    if (earlier.some((each) => each.local === local && isSubBox(wanted, each.box))) return;
    const box = earlier.length < maxDemands ? wanted : nowhereNear(wanted?.length ?? 0);
    this.asked.set(query, [...earlier, { box, local }]);

    const count = outputsOf(query).length;
    const outer = inBox(box?.slice(count), this.rows.outerVariables(query));
    const outputs = query.kind === "select" ? this.rows.stagesOf(query).outputs : this.rows.ownVariables(query);
    const need: Need = { rows: all(outer, inBox(box, outputs)), outer, trail, local };
    switch (query.kind) {
      case "select":
        this.select(query, need);
        break;
      case "set":
        // Equal rows are kept or dropped together, whichever branch they come from.
        for (const branch of query.branches) this.ask(branch, outputs, need);
        break;
      case "recursive":
        for (const part of [query.anchor, query.step]) {
          this.ask(
            part,
            undefined,
            this.through(need, always, { kind: "recursion", node: query }, () => true),
          );
        }
        break;
      case "opaque":
        for (const part of query.parts)
          if (typeof part !== "string") this.ask(part, undefined, { ...need, rows: outer });
    }
  }

  /** Without `outputs`, every row of the query is asked for. */
  private ask(query: Query, outputs: readonly Variable[] | undefined, need: Need): void {
    const variables = [...(outputs ?? this.rows.ownVariables(query)), ...this.rows.outerVariables(query)];
    this.query(query, this.box(need.rows, variables), need);
  }

  private select(select: Select, asked: Need): void {
    const { grouped, selected } = this.rows.stagesOf(select);
    const limits = [select.limit, select.offset].filter((expr) => expr !== undefined);
    const limit: Construct = { kind: "limit", node: select };
    const distinct: Construct = { kind: "distinct", node: select };
    const keys = select.distinct?.on.map((key) => grouped.of(key)) ?? [];

    let need: Need = { ...asked, rows: all(asked.rows, selected) };
    const beyond = (construct: Construct, rows: Formula): Need => {
      const before = need.rows;
      return this.through(
        need,
        rows,
        construct,
        () => this.isTied(before, select.from) && !this.isTied(rows, select.from),
      );
    };
    if (limits.length > 0 && !this.walk.isWaived(limit)) need = beyond(limit, all(asked.outer, selected));
    if (keys.length > 0 && !this.walk.isWaived(distinct)) {
      need = beyond(distinct, all(asked.outer, selected, this.only(need.rows, keys)));
    }

    const clauses = clausesAfterGrouping(select);
    const windows = new Set(clauses.flatMap(subexpressions).filter((expr) => expr.kind === "window"));
    for (const node of windows) {
      const construct: Construct = { kind: "window", node };
      const peers = this.walk.isWaived(construct)
        ? need
        : beyond(construct, all(asked.outer, this.peers(select, node, need.rows)));
      for (const each of [peers, need]) this.subqueries(childrenOf(node), false, grouped, each);
      if (peers !== need) this.groups(select, peers);
    }
    this.subqueries(clauses, false, grouped, need);
    this.subqueries(limits, false, this.rows.terms, { ...need, rows: need.outer });
    this.groups(select, need);
  }

  /** The rows that a window function sees from any of these. */
  private peers(select: Select, call: WindowCall, rows: Formula): Formula {
    const { grouped, windowed } = this.rows.stagesOf(select);
    const keys = call.partitionBy.map((key) => grouped.of(key));
    const partition = all(windowed, this.only(rows, keys));
    const sight = sightOf(call);
    if (!sight) return partition;
    const { variable, facts } = grouped.of(sight.time);
    const [own] = this.box(all(rows, facts), [variable]) ?? [];
    // Rows whose order is NULL are peers of each other, and an open end of the frame runs into or out of them.
    if (!own || (own.isNull !== false && !isClosed(sight.band))) return partition;
    const isPresent = own.isNull === false && isClosed(sight.band);
    return all(
      partition,
      facts,
      within(variable, stackProofs(own, sight.band)),
      isPresent ? notNull(variable) : always,
    );
  }

  /** `need` describes the rows after HAVING. */
  private groups(select: Select, need: Need): void {
    const { input, grouped, filtered, sets } = this.rows.stagesOf(select);
    const { from, where, group, having } = select;
    this.subqueries(conjuncts(having), true, grouped, need);
    let members = need;
    if (group) {
      const rows = all(need.outer, filtered, any(...sets.map((set) => this.only(all(need.rows, set.facts), set.keys))));
      const keys = variablesOf(sets.flatMap((set) => set.keys));
      const cuts = (): boolean => !this.isTied(rows, from) && !isTied(this.box(rows, keys));
      const construct: Construct = { kind: "group", node: select };
      const local = need.local || (this.walk.isWaived(construct) && cuts());
      members = { ...this.through(need, rows, construct, cuts), local };
      const aggregates = [...clausesAfterGrouping(select), ...conjuncts(having)].flatMap(subexpressions);
      const operands = aggregates.flatMap((expr) => (expr.kind === "aggregate" ? childrenOf(expr) : []));
      this.subqueries([...group.keys, ...operands], false, input, members);
    }
    if (where) this.filters.push({ select, rows: members.rows });
    this.subqueries(conjuncts(where), true, input, members);
    if (from) this.from(from, members);
  }

  /** `onlyTrue`: the expressions are conditions, for which false and NULL are the same. */
  private subqueries(exprs: readonly Expr[], onlyTrue: boolean, terms: Terms, need: Need): void {
    for (const expr of exprs) {
      if (expr.kind === "aggregate" || expr.kind === "window") continue;
      this.subqueries(childrenOf(expr), onlyTrue && (expr.kind === "and" || expr.kind === "or"), terms, need);
      if ("query" in expr)
        this.subquery(expr, onlyTrue, terms, terms.place.regrouped ? { ...need, rows: need.outer } : need);
    }
  }

  private subquery(node: Subquery | AnySubquery, onlyTrue: boolean, terms: Terms, need: Need): void {
    const { query } = node;
    const outer = this.rows.outerVariables(query);
    const { outputs } = terms.witness(node);
    let box = this.box(need.rows, [...this.rows.ownVariables(query), ...outer]);
    if (node.kind === "any" && box) {
      const matching = this.box(all(need.rows, matches(terms, node)), [...outputs, ...outer]);
      const operand = terms.of(node.operand);
      if (onlyTrue) box = matching;
      else if (outputs.length === 1 && solve(all(need.rows, operand.facts), 0)?.(operand.variable).isNull === false) {
        // A NULL in the subquery turns "no match" into NULL, wherever it lies.
        const [match] = matching ?? [];
        box = box.with(0, match ? { ...match, isNull: undefined } : { ...unknown, isNull: true });
      }
    }
    const construct: Construct = { kind: "subquery", node };
    const { trail } = this.through(need, always, construct, () => !isTied(box));
    this.query(query, box, { trail, local: need.local || this.walk.isWaived(construct) });
  }

  private from(from: From, need: Need): void {
    if (from.kind === "join") this.join(from, need);
    else this.item(from, need);
  }

  private item(item: FromItem, need: Need): void {
    const columns = this.rows.variables.ofColumns(item.columns);
    const query = queryOf(item);
    const isLocal = item.kind === "derived" && this.walk.isWaived({ kind: "derived", node: item });
    if (query) this.ask(query, columns, isLocal ? { ...need, local: true } : need);
    else if (item.kind === "values") this.subqueries(item.rows.flat(), false, this.rows.terms, need);
    else if (item.kind === "generator") this.subqueries(item.args, false, this.rows.terms, need);
    else if (item.kind === "scan") {
      const declared = this.walk.clockOf(item);
      const column = declared && findNamed(item.columns, declared.column);
      if (!column) return;
      const [clock] =
        this.box(need.rows, [timeVariable(this.rows.variables.named(column), column.type, declared)]) ?? [];
      const { trail, local } = need;
      this.reads.push({
        scan: item,
        clock: clock?.isNull ? undefined : clock,
        trail,
        local,
        columns: () => this.box(need.rows, columns),
      });
    }
  }

  private side(join: Join, side: From, need: Need, rows: Formula): void {
    const other = side === join.left ? join.right : join.left;
    const cuts = (): boolean => this.isTied(rows, other) && !this.isTied(rows, side);
    this.from(side, this.through(need, rows, { kind: join.asof ? "asof" : "join", node: join }, cuts));
  }

  /** The pairs that the rows of `kept` among these could form, whatever becomes of the pairs later. */
  private partners(join: Join, kept: From, rows: Formula, on: readonly Expr[]): Formula {
    const columns = this.rows.variables.ofColumns(boundColumns(kept));
    const conditions = on.map((condition) => holds(this.rows.terms, condition));
    const sides = [join.left, join.right].map(this.rows.factsOf);
    return all(inBox(this.box(rows, columns), columns), ...sides, ...conditions);
  }

  private join(join: Join, need: Need): void {
    const { type, left, right, on, asof } = join;
    const { rows } = need;
    const present = (side: From): Formula => {
      const isOptional = type === "full" || type === (side === left ? "right" : "left");
      return isOptional ? all(rows, notNull(this.rows.marker(side))) : rows;
    };
    const pairs = (wanted: Formula, side: From): void => {
      this.subqueries(conjuncts(on), true, this.rows.terms, { ...need, rows: all(need.outer, wanted) });
      this.side(join, side, need, wanted);
    };
    // Whether a row finds no match depends on all of its partners, even those that a later filter would drop.
    const unmatched = (kept: From, lost: From): void =>
      pairs(this.partners(join, kept, all(present(kept), this.rows.missing(lost)), conjuncts(on)), lost);

    if (asof && (type === "right" || type === "full")) {
      this.side(join, left, need, this.rows.factsOf(left));
      pairs(this.rows.factsOf(right), right);
      return;
    }
    this.side(join, left, need, present(left));
    if (asof || type === "anti") {
      pairs(this.partners(join, left, rows, asof ? asofKeys(join) : conjuncts(on)), right);
      return;
    }
    pairs(present(right), right);
    if (type === "left" || type === "full") unmatched(left, right);
    if (type === "right" || type === "full") unmatched(right, left);
  }
}

/** The equalities between its two sides. Any row with the same keys could be the nearest. */
function asofKeys({ left, on }: Join): Expr[] {
  const onLeft = new Set(boundColumns(left));
  const sidesOf = (expr: Expr): Set<boolean> =>
    new Set(columnsAmong(subexpressions(expr)).map((column) => onLeft.has(column)));
  return conjuncts(on).filter(
    (each) =>
      each.kind === "compare" &&
      each.op === "=" &&
      sidesOf(each).size === 2 &&
      childrenOf(each).every((side) => sidesOf(side).size === 1),
  );
}

export function demandsOf(query: Query, wanted: Box, walk: Walk): Demands {
  const walker = new Walker(walk);
  walker.query(query, wanted, { trail: [], local: false });
  return walker;
}
