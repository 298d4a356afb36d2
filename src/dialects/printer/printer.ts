/** Prints one statement: names its tables and columns, and gathers its CTEs into one WITH. */
import { present } from "../../core/diagnostic.js";
import { bindColumns, outputsOf } from "../../core/ir/build.js";
import { scanFilter } from "../../core/ir/clock.js";
import type { Column, Cte, Expr, From, FromItem, Join, Lambda, Query, Scan } from "../../core/ir/nodes.js";
import { freeColumns, itemsOf } from "../../core/ir/walk.js";
import type { Field } from "../../core/types.js";
import type { Dialect, Printer } from "./dialect.js";
import { printCommon, printList } from "./expressions.js";
import { BREAK, block, clause, finish, lines, type Printed } from "./layout.js";
import { printSelect } from "./select.js";

function freshName(hint: string, isTaken: (name: string) => boolean): string {
  let name = hint || "t";
  for (let n = 2; isTaken(name.toLowerCase()); n++) name = `${hint || "t"}_${n}`;
  return name;
}

function claim(hint: string, taken: Set<string>): string {
  const name = freshName(hint, (each) => taken.has(each));
  taken.add(name.toLowerCase());
  return name;
}

const sameNames = (a: readonly Field[], b: readonly Field[]): boolean =>
  a.every((field, index) => field.name === b[index]?.name);

function isLateral({ left, right }: Join): boolean {
  if (right.kind !== "derived") return false;
  const free = freeColumns(right.query);
  return free.size > 0 && itemsOf(left).some(({ columns }) => columns.some((column) => free.has(column)));
}

class Statement implements Printer {
  private readonly aliases = new Map<FromItem, string>();
  private readonly takenAliases = new Set<string>();
  private readonly cteNames = new Map<Cte, string>();
  private readonly takenCteNames = new Set<string>();
  private readonly definitions: string[] = [];
  /** The recursive CTEs, and the parameters of the lambdas, that enclose what is being printed. */
  private readonly working: Cte[] = [];
  private params: readonly string[] = [];

  constructor(
    readonly dialect: Dialect,
    private readonly columns = new Map<Column, string>(),
  ) {}

  whole(query: Query): string {
    const body = this.query(query);
    if (this.definitions.length === 0) return body;
    const recursive = [...this.cteNames.keys()].some((cte) => cte.query.kind === "recursive");
    return lines([`WITH ${recursive ? "RECURSIVE " : ""}${this.definitions.join(`,${BREAK}`)}`, body]);
  }

  expr(expr: Expr): Printed {
    return printCommon(expr, this);
  }

  column(column: Column): string {
    return this.columns.get(column) ?? this.dialect.name(column.name);
  }

  // Equal lambdas get equal names, so that one in the select list still matches its GROUP BY key.
  lambda(lambda: Lambda): { params: string[]; body: string } {
    const outer = this.params;
    const params = lambda.params.map((param) => {
      const name = freshName(param.name, (each) => this.takenAliases.has(each) || this.params.includes(each));
      this.params = [...this.params, name.toLowerCase()];
      this.columns.set(param, this.dialect.name(name));
      return this.column(param);
    });
    const body = this.expr(lambda.body).text;
    this.params = outer;
    return { params, body };
  }

  query(query: Query): string {
    switch (query.kind) {
      case "select":
        return printSelect(query, query.from && this.from(query.from), this);
      case "set":
        return this.combine(query.branches, query.op, query.all);
      case "recursive":
        return this.combine([query.anchor, query.step], "union", query.all);
      case "opaque":
        return this.dialect.opaque(query);
    }
  }

  private combine(branches: readonly Query[], op: string, all: boolean): string {
    const isPlain = (branch: Query): boolean =>
      branch.kind === "select" && !branch.orderBy?.length && !branch.limit && !branch.offset;
    return branches
      .map((branch) => (isPlain(branch) ? this.query(branch) : block(this.query(branch))))
      .join(`${BREAK}${op.toUpperCase()}${all ? " ALL" : ""}${BREAK}`);
  }

  private from(from: From): string {
    if (from.kind !== "join") return this.item(from);
    const left = this.from(from.left);
    const inner = this.from(from.right);
    const right = from.right.kind === "join" ? block(inner) : `${isLateral(from) ? "LATERAL " : ""}${inner}`;
    if (from.type === "inner" && !from.on) return lines([left, `CROSS JOIN ${right}`]);
    return lines([left, `${this.dialect.join(from)} ${right} ON ${from.on ? this.expr(from.on).text : "true"}`]);
  }

  private item(item: FromItem): string {
    const alias = this.aliases.get(item) ?? this.dialect.name(claim(item.alias, this.takenAliases));
    this.aliases.set(item, alias);
    const rows = this.rowsOf(item);
    for (const column of item.columns) this.columns.set(column, `${alias}.${this.dialect.name(column.name)}`);
    const names = this.keepsNames(item) ? "" : this.nameList(item.columns);
    return rows === alias && !names ? rows : `${rows} AS ${alias}${names}`;
  }

  private keepsNames(item: FromItem): boolean {
    if (item.kind === "derived") return item.query.kind !== "opaque" && sameNames(item.columns, outputsOf(item.query));
    const cte = item.kind === "cte" ? item.cte : item.kind === "working" ? this.working.at(-1) : undefined;
    return cte ? sameNames(item.columns, bindColumns(outputsOf(cte.query))) : item.kind === "scan";
  }

  private nameList(columns: readonly Field[]): string {
    return `(${columns.map(({ name }) => this.dialect.name(name)).join(", ")})`;
  }

  private rowsOf(item: FromItem): string {
    switch (item.kind) {
      case "scan":
        return this.scan(item);
      case "cte":
        return this.cte(item.cte);
      case "derived":
        return block(this.query(item.query));
      case "values":
        return block(
          clause(
            "VALUES",
            item.rows.map((row) => `(${printList(row, this)})`),
          ),
        );
      case "generator":
        return this.dialect.generator(item, this);
      case "working":
        return this.cte(present(this.working.at(-1), "recursive CTE"));
    }
  }

  private scan(scan: Scan): string {
    const relation = this.dialect.relation(scan);
    const filter = scanFilter(scan);
    if (!filter) return relation;
    return block(lines([`SELECT * FROM ${relation}`, `WHERE ${new Statement(this.dialect).expr(filter).text}`]));
  }

  private cte(cte: Cte): string {
    const known = this.cteNames.get(cte);
    if (known) return known;
    const name = this.dialect.name(claim(cte.name, this.takenCteNames));
    this.cteNames.set(cte, name);
    const { query, materialized } = cte;
    if (query.kind === "recursive") this.working.push(cte);
    const body = block(this.query(query));
    if (query.kind === "recursive") this.working.pop();
    const columns = bindColumns(outputsOf(query));
    const names = query.kind === "select" && sameNames(columns, outputsOf(query)) ? "" : this.nameList(columns);
    const hint =
      materialized === undefined || !this.dialect.materializes ? "" : `${materialized ? "" : "NOT "}MATERIALIZED `;
    this.definitions.push(`${name}${names} AS ${hint}${body}`);
    return name;
  }
}

export const printStatement = (query: Query, dialect: Dialect): string => finish(new Statement(dialect).whole(query));

/** Columns that nothing in the expression binds are printed as `named` has them, or else by their bare names. */
export const printExpression = (expr: Expr, dialect: Dialect, named?: ReadonlyMap<Column, string>): string =>
  finish(new Statement(dialect, new Map(named)).expr(expr).text);
