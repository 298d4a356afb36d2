/** Small random sources, and small random changes to them. */
import type { Dice } from "../histories/dice.js";
import type { Source, Step } from "../histories/history.js";
import { clockOf } from "../histories/project.js";
import { type Column, domains, isPlain, literal, type Type } from "./columns.js";
import type { Relation } from "./scope.js";

const types: Record<string, Type> = {
  INT: "integer",
  BIGINT: "integer",
  VARCHAR: "text",
  DATE: "date",
  "DECIMAL(9, 2)": "decimal",
  DOUBLE: "double",
  INTERVAL: "interval",
  "VARCHAR COLLATE NOCASE": "nocase",
};

/** Literals, by column. `id` only lets a change name a row and its exact copies: no query reads it. */
type Row = Record<string, string>;

export type Change = Extract<Step, { kind: "change" }>;

const change = (sql: string): Change => ({ kind: "change", sql });

/** A source, with a copy of its rows so that every change finds some. */
export class Table {
  readonly source: Source;
  readonly relation: Relation;
  private readonly columns: readonly Column[];
  private rows: Row[] = [];
  private lastId = 0;

  /** A column named `t` is its clock. */
  constructor(
    private readonly dice: Dice,
    readonly name: string,
    declared: Record<string, string>,
    inFiles = false,
  ) {
    const entries = Object.entries(declared);
    const columns = ["id INT", ...entries.map((entry) => entry.join(" "))].join(", ");
    this.source = { name, columns, settings: declared.t ? clockOf("day") : "", inFiles };
    this.columns = entries.map(([sql, type]) => ({ sql, type: types[type] }));
    this.relation = { sql: name, rows: 18, columns: [this.columns[0], this.columns[0], ...this.columns] };
  }

  first(): Change[] {
    return this.dice.oneIn(30) ? this.empty() : this.fill();
  }

  next(): Change[] {
    const { dice } = this;
    if (this.rows.length === 0) return dice.oneIn(3) ? this.insert([this.newRow()]) : this.fill();
    return dice.weighted(
      [8, () => this.insert(dice.some(1, 3, () => this.newRow()))],
      [2, () => this.insert([{ ...this.anyRow() }])],
      [7, () => this.delete(dice.some(1, 3, () => this.anyRow()))],
      [2, () => this.deleteCopy()],
      [14, () => dice.some(1, 2, () => this.update(dice.pick(...this.relation.columns)))],
      [this.columns.some(({ type }) => type === "nocase") ? 12 : 0, () => this.toTwins()],
      [4, () => this.swap()],
      [1, () => this.empty()],
      [1, () => [...this.empty(), ...this.fill()]],
    );
  }

  private value({ sql, type }: Column): string {
    return sql !== "t" && this.dice.oneIn(8) ? "NULL" : literal(this.dice, type);
  }

  private newRow(value = (column: Column) => this.value(column)): Row {
    return Object.fromEntries([["id", String(++this.lastId)], ...this.columns.map((c) => [c.sql, value(c)])]);
  }

  /** A column starts without some values, and often without NULL, or anti joins and NOT IN would seldom give a row. */
  private firstValues({ sql, type }: Column): string[] {
    const absent = this.dice.some(1, 2, () => literal(this.dice, type));
    const values = domains[type].filter((value) => !absent.includes(value));
    return sql !== "t" && this.dice.oneIn(2) ? [...values, "NULL"] : values;
  }

  private anyRow(): Row {
    return this.dice.pick(...this.rows);
  }

  private fill(): Change[] {
    const values = new Map(this.columns.map((column) => [column, this.firstValues(column)]));
    const rows = this.dice.some(10, 24, () => this.newRow((column) => this.dice.pick(...values.get(column))));
    return this.insert([...rows, ...this.dice.some(1, 3, () => ({ ...this.dice.pick(...rows) }))]);
  }

  private empty(): Change[] {
    this.rows = [];
    return [change(`DELETE FROM ${this.name} WHERE true`)];
  }

  private insert(rows: readonly Row[]): Change[] {
    this.rows.push(...rows);
    return [change(`INSERT INTO ${this.name} VALUES ${rows.map((row) => `(${Object.values(row).join(", ")})`)}`)];
  }

  private delete(rows: readonly Row[]): Change[] {
    const ids = rows.map(({ id }) => id);
    this.rows = this.rows.filter(({ id }) => !ids.includes(id));
    return [change(`DELETE FROM ${this.name} WHERE id IN (${ids})`)];
  }

  /** Leaves one of a row's copies, so only a count changes. */
  private deleteCopy(): Change[] {
    const row = this.rows.find(({ id }, at) => this.rows.findIndex((other) => other.id === id) < at);
    return row ? [...this.delete([row]), ...this.insert([row])] : this.delete([this.anyRow()]);
  }

  private set({ id }: Row, { sql }: Column, value: string): Change {
    for (const row of this.rows) if (row.id === id) row[sql] = value;
    return change(`UPDATE ${this.name} SET ${sql} = ${value} WHERE id = ${id}`);
  }

  private update(column: Column): Change {
    const withNull = this.dice.oneIn(4) && this.rows.find((row) => row[column.sql] === "NULL");
    return this.set(withNull || this.anyRow(), column, this.value(column));
  }

  /** Changes a value to one that equals it but looks different. A domain starts with two such pairs. */
  private toTwins(): Change[] {
    const column = this.dice.pick(...this.columns.filter((c) => !isPlain(c)));
    const twins = domains[column.type].slice(0, 4);
    const row = this.dice.pick(...this.rows.filter((row) => twins.includes(row[column.sql])));
    return [row ? this.set(row, column, twins[twins.indexOf(row[column.sql]) ^ 1]) : this.update(column)];
  }

  /** Each column keeps the same values, so sums over single columns miss it. */
  private swap(): Change[] {
    const [column, a, b] = [this.dice.pick(...this.columns), this.anyRow(), this.anyRow()];
    const [first, second] = [a[column.sql], b[column.sql]];
    return [this.set(a, column, second), this.set(b, column, first)];
  }
}

/** The last has a clock. With `twins`, two have columns whose equal values can look different. */
export function randomTables(dice: Dice, twins: boolean): Table[] {
  const odd = twins ? { x: "DOUBLE", span: "INTERVAL", tag: "VARCHAR COLLATE NOCASE" } : {};
  return [
    new Table(dice, "orders", { k: "INT", j: "INT", d: "DATE", p: "DECIMAL(9, 2)", ...odd }),
    new Table(dice, "people", { k: "BIGINT", s: "VARCHAR", v: "INT", ...odd }),
    new Table(dice, "items", { k: "INT", j: "BIGINT", s: "VARCHAR", v: "INT" }),
    new Table(dice, "notes", { j: "INT", s: "VARCHAR", d: "DATE", v: "BIGINT" }),
    new Table(dice, "prices", { k: "BIGINT", d: "DATE", p: "DECIMAL(9, 2)" }, true),
    new Table(dice, "visits", { k: "INT", t: "DATE", j: "INT", v: "INT" }),
  ];
}
