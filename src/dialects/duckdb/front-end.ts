import type { Span } from "../../core/diagnostic.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Catalog, Definitions, TableReference } from "../../core/resolve/catalog.js";
import { type Mentions, mentions } from "../../core/resolve/mentions.js";
import { type TypeOracle, withUnknowns } from "../../core/resolve/oracle.js";
import { type Reads, reads } from "../../core/resolve/reads.js";
import { references, resolve } from "../../core/resolve/resolve.js";
import type { Survey } from "../../core/resolve/survey.js";
import type { Tokenize } from "../../core/token.js";
import { type SqlType, scalarKinds, types } from "../../core/types.js";
import { createOracle } from "./oracle.js";
import { createParser } from "./parse/parser.js";
import { createScratch, type Scratch } from "./scratch.js";

/** Reads the model dialect. Calls may overlap in time. */
export interface FrontEnd {
  readonly tokenize: Tokenize;
  /** The tables that the SQL names, through function calls and without CTEs. Nothing is bound. */
  references(sql: Span, definitions: Definitions): Promise<readonly TableReference[]>;
  /** The same, with what it may read under no name in FROM. */
  reads(sql: Span, definitions: Definitions): Promise<Reads>;
  /** Of plain DuckDB SQL, without the project's functions. */
  mentions(sql: Span): Promise<Mentions>;
  /**
   * With `cte`, gives that CTE of the query in place of its result.
   * With `untyped`, a column of type NULL is one whose type is not known yet, and so is any call on it.
   */
  resolve(
    sql: Span,
    catalog: Catalog,
    options?: { readonly cte?: string | undefined; readonly untyped?: boolean },
  ): Promise<Query>;
  /** What the names in the SQL stand for, though it has mistakes or is unfinished. */
  survey(sql: Span, catalog: Catalog): Promise<Survey>;
  parseType(text: string): Promise<SqlType | undefined>;
  isAggregate(name: string, arity: number): Promise<boolean>;
  /** Another on the same database, which has parsed nothing yet. Closing it leaves this one open. */
  borrow(): FrontEnd;
  close(): void;
}

function frontEndOn(scratch: Scratch, oracle: TypeOracle, close: () => void): FrontEnd {
  const parser = createParser(scratch);
  return {
    tokenize: parser.tokenize,
    references: (sql, definitions) => references(sql, definitions, parser),
    reads: (sql, definitions) => reads(sql, definitions, { parser, oracle }),
    mentions: (sql) => mentions(sql, { parser, oracle }),
    resolve: (sql, catalog, { cte, untyped } = {}) =>
      resolve(sql, catalog, { parser, oracle: untyped ? withUnknowns(oracle) : oracle }, cte),
    survey: async (sql, catalog) =>
      (await import("../../core/resolve/survey.js")).survey(sql, catalog, { parser, oracle }),
    async parseType(text) {
      const plain = scalarKinds.find((kind) => kind === text);
      if (plain) return types[plain];
      const described = await scratch.describe(`SELECT CAST(NULL AS ${text}\n)`);
      return "columns" in described && described.columns.length === 1 ? described.columns[0]?.type : undefined;
    },
    isAggregate: oracle.isAggregate,
    borrow: () => frontEndOn(scratch, oracle, () => {}),
    close,
  };
}

export function openFrontEnd(): FrontEnd {
  const scratch = createScratch();
  return frontEndOn(scratch, createOracle(scratch), scratch.close);
}
