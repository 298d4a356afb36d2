/** How tables are named from within one database. */
import { quoteTable } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import { sameName } from "../../core/types.js";

/** DuckDB folds the case of ASCII letters only: `É` and `é` name two tables. */
const folded = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

export class Names {
  /** The name that DuckDB gave the database: the stem of its file. */
  constructor(readonly name: string) {}

  /** DuckDB cannot read `a.t` when `a` is both a schema and a database. */
  isAmbiguous(schema: string): boolean {
    return [this.name, "temp", "system"].some((name) => sameName(name, schema));
  }

  qualify(table: TableName): TableName {
    return table.catalog === undefined && this.isAmbiguous(table.schema) ? { ...table, catalog: this.name } : table;
  }

  quote(table: TableName): string {
    return quoteTable(this.qualify(table));
  }

  key({ catalog = this.name, schema, name }: TableName): string {
    return folded(JSON.stringify([catalog, schema, name]));
  }

  isAttached(table: TableName): boolean {
    return table.catalog !== undefined && !sameName(table.catalog, this.name);
  }
}
