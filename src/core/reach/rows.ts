/** Bottom-up: what holds of every row of each part of a query, whichever rows its tables hold. */

import type { Lineage } from "../algebra/lineage.js";
import { isGlobal } from "../algebra/operators.js";
import { outputsOf } from "../ir/build.js";
import type { From, FromItem, Join, Query, Scan, Select } from "../ir/nodes.js";
import { boundColumns } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { holds, type Term } from "./conditions.js";
import type { ColumnRanges } from "./constants.js";
import { type Folded, foldFacts } from "./folds.js";
import { all, always, any, type Formula, identical, isNull, notNull, type Variable, when } from "./formula.js";
import { rangesAfterWhere } from "./ranges.js";
import { instantiate, noSummary, type Summary, summarize } from "./summary.js";
import { type Place, Terms } from "./terms.js";
import { Variables } from "./variables.js";

/** A SELECT, clause by clause. */
export interface Stages {
  /** For expressions over the rows of FROM, and over the groups if there are any. */
  readonly input: Terms;
  readonly grouped: Terms;
  /** A row that passes WHERE. */
  readonly filtered: Formula;
  /** For each grouping set: its keys, and what tells its groups from the others. */
  readonly sets: readonly { readonly keys: readonly Term[]; readonly facts: Formula }[];
  /** A row that window functions see. */
  readonly windowed: Formula;
  /** A row that passes QUALIFY, with its `outputs`. */
  readonly selected: Formula;
  readonly outputs: readonly Variable[];
}

/** A longer VALUES list is not looked into. */
const fewRows = 12;

export class Rows {
  readonly variables = new Variables();
  /** For expressions in FROM. */
  readonly terms: Terms;

  constructor(
    private readonly lineage: Lineage,
    private readonly ranges: ColumnRanges,
    private readonly readings: Place["readings"],
    private readonly scanFacts: (scan: Scan, terms: Terms) => Formula,
  ) {
    this.terms = this.termsAt({});
  }

  private termsAt(place: Partial<Place>): Terms {
    return new Terms({
      variables: this.variables,
      ranges: this.ranges,
      readings: this.readings,
      rowOf: this.rowOf,
      ...place,
    });
  }

  outerVariables(query: Query): Variable[] {
    return this.variables.ofColumns(this.lineage.outerColumnsOf(query));
  }

  /** Variables that stand for the query's columns wherever it has none of its own. */
  ownVariables(query: Query): Variable[] {
    return outputsOf(query).map((_, index) => this.variables.named(`output ${this.variables.named(query)} ${index}`));
  }

  readonly rowOf = (query: Query, outputs: readonly Variable[]): Formula =>
    instantiate(this.summaryOf(query), [...outputs, ...this.outerVariables(query)]);

  /** Over its columns, then those that it takes from outside. */
  readonly summaryOf: (query: Query) => Summary = memoized((query) => {
    if (query.kind === "select") {
      const { selected, outputs } = this.stagesOf(query);
      return summarize(selected, [...outputs, ...this.outerVariables(query)]);
    }
    if (query.kind !== "set") return noSummary;
    const outputs = this.ownVariables(query);
    const branches = query.branches.map((branch) => this.rowOf(branch, outputs));
    const row =
      query.op === "union" ? any(...branches) : all(...(query.op === "except" ? branches.slice(0, 1) : branches));
    return summarize(row, [...outputs, ...this.outerVariables(query)]);
  });

  /** NULL in the rows that an outer join makes up for this side. */
  marker(side: From): Variable {
    return this.variables.named(`side ${this.variables.named(side)}`);
  }

  missing(side: From): Formula {
    return all(isNull(this.marker(side)), ...this.variables.ofColumns(boundColumns(side)).map(isNull));
  }

  private optional(side: From): Formula {
    const marker = this.marker(side);
    const signs = this.variables.ofColumns(boundColumns(side)).map((column) => when([column], notNull(marker)));
    return all(when([marker], this.factsOf(side)), ...signs);
  }

  private joinFacts({ type, left, right, on }: Join): Formula {
    const matched = holds(this.terms, on);
    switch (type) {
      case "inner":
      case "semi":
        return all(this.factsOf(left), this.factsOf(right), matched);
      case "anti":
        return this.factsOf(left);
      case "left":
        return all(this.factsOf(left), this.optional(right), when([this.marker(right)], matched));
      case "right":
        return all(this.optional(left), this.factsOf(right), when([this.marker(left)], matched));
      case "full":
        return all(this.optional(left), this.optional(right), when([this.marker(left), this.marker(right)], matched));
    }
  }

  private itemFacts(item: FromItem): Formula {
    const { terms } = this;
    const columns = this.variables.ofColumns(item.columns);
    switch (item.kind) {
      case "scan":
        return this.scanFacts(item, terms);
      case "cte":
        return this.rowOf(item.cte.query, columns);
      case "derived":
        return this.rowOf(item.query, columns);
      case "values":
        if (item.rows.length > fewRows) return always;
        return any(...item.rows.map((row) => all(...row.map((cell, index) => terms.is(columns[index] ?? -1, cell)))));
      case "generator": {
        const [[value], [list]] = [columns, item.args];
        if (value === undefined || !list) return always;
        return when([value], item.name === "unnest" ? terms.elementOf(value, list) : terms.stepOf(value, item));
      }
      case "working":
        return always;
    }
  }

  readonly factsOf: (from: From | undefined) => Formula = memoized((from) => {
    if (!from) return always;
    return from.kind === "join" ? this.joinFacts(from) : this.itemFacts(from);
  });

  readonly stagesOf: (select: Select) => Stages = memoized((select) => {
    const { group } = select;
    const ranges = rangesAfterWhere(select, this.ranges);
    const outer = (): Term[] => this.outerVariables(select).map((variable) => ({ variable, facts: always }));
    const onFold: Place["foldFacts"] = (fold, result) => {
      const rows: Folded =
        fold.kind === "window"
          ? {
              terms: grouped,
              facts: windowed,
              shared: fold.partitionBy.map((key) => grouped.of(key)),
              includesOwnRow: true,
            }
          : { terms: input, facts: filtered, shared: sharedKeys, includesOwnRow: !isGlobal(group) };
      return foldFacts(fold, result, { ...rows, shared: [...rows.shared, ...outer()] });
    };
    const input: Terms = this.termsAt({ ranges, foldFacts: onFold });
    const keys = group?.keys ?? [];
    const grouped: Terms = !group?.sets
      ? input
      : this.termsAt({
          ranges,
          foldFacts: onFold,
          // A subquery would take a key that is NULL here for the column of a member row.
          rowOf: () => always,
          regrouped: { label: this.variables.named(select), keys: new Set(keys.map((key) => this.variables.of(key))) },
        });

    const filtered = all(this.factsOf(select.from), holds(input, select.where));
    const keySets = group?.sets?.map((set) => keys.filter((_, index) => set.includes(index))) ?? [keys];
    const sharedKeys = keys.filter((key) => keySets.every((set) => set.includes(key))).map((key) => input.of(key));
    const sets = keySets.map((set) => {
      const values = keys.map((key) => {
        const [before, after] = [input.of(key), grouped.of(key)];
        const isKept = set.some((each) => this.variables.of(each) === this.variables.of(key));
        return isKept
          ? all(before.facts, after.facts, identical(after.variable, before.variable))
          : isNull(after.variable);
      });
      // The variables of FROM go on to describe any one member of the group.
      return {
        keys: set.map((key) => input.of(key)),
        facts: all(group && set.length === 0 ? always : filtered, ...values),
      };
    });

    const windowed: Formula = all(
      isGlobal(group) ? always : filtered,
      any(...sets.map((set) => set.facts)),
      holds(grouped, select.having),
    );
    const items = select.items.map((item) => grouped.of(item.expr));
    const selected = all(windowed, holds(grouped, select.qualify), ...items.map((item) => item.facts));
    return { input, grouped, filtered, sets, windowed, selected, outputs: items.map((item) => item.variable) };
  });
}
