/** What the compiler is given. The engine's workspace is one; the library's types show none of these members. */

import type { Backend, Reader } from "../backends/backend.js";
import type { Remote } from "../backends/remote/remote.js";
import type { Diagnostic, Span } from "../core/diagnostic.js";
import type { Fragment } from "../core/ir/fragment.js";
import type { Opaque, Query } from "../core/ir/nodes.js";
import type { RenderContext } from "../core/model/body.js";
import type { Project } from "../core/model/project.js";
import type { Secrets } from "../core/secrets/secrets.js";
import type { Instant } from "../core/time.js";
import type { Field } from "../core/types.js";
import type { FrontEnd } from "../dialects/duckdb/front-end.js";
import type { Compiler, ProjectGraph } from "./compiled.js";

/** Tells a relation's columns, and gives the rows of a small query. */
export type Inspector = Pick<Reader, "describe" | "rows">;

/** All that compiling asks of a target. None of it writes. */
export interface TargetCatalog extends Inspector {
  /** The documents stored under these keys: the columns that were inferred for sources. */
  readState(keys: readonly string[]): Promise<ReadonlyMap<string, { readonly document: string }>>;
}

/** An in-memory DuckDB, which seeds are loaded into. */
export type Scratch = Inspector & Pick<Backend, "fingerprint" | "transaction">;

export interface CompileContext {
  /** @internal */
  readonly environment?: { readonly name: string; readonly members: ReadonlySet<string> } | undefined;
  /** @internal */
  readonly project: Project;
  /** @internal */
  readonly graph: ProjectGraph;
  /** @internal */
  readonly frontEnd: FrontEnd;
  /** @internal */
  readonly compiler: Compiler;
  /** @internal */
  readonly secrets: Secrets;
  /** @internal */
  readonly remote: Remote;
  /** @internal */
  readonly startedAt: Instant;
  /** @internal Prefer declared columns to asking a remote target. */
  readonly offline: boolean;
  /**
   * The files are only examined. Templates see their inputs as those are written (`examine.ts`), and declared columns
   * stand in for a target that is away.
   * @internal
   */
  readonly asWritten?: boolean | undefined;
  /** @internal Stands between the compiler and the target, where only that can tell the columns of some SQL. */
  readonly probe?: ((query: Opaque, ask: () => Promise<readonly Field[]>) => Promise<readonly Field[]>) | undefined;
  /** @internal Set where a description stands for the target. */
  readonly described?:
    | {
        /** See `Compiler.hiddenInputs`. */
        readonly hiddenInputs: ReadonlyMap<string, readonly string[]>;
        /** Those whose rows it does not tell of, as the project now finds and cuts them. */
        readonly unseenSources: ReadonlySet<string>;
      }
    | undefined;
  /** @internal */
  readonly access: "read" | "write";
  /** @internal Called only for what the project's files cannot tell. */
  backend(): Promise<TargetCatalog>;
  /** @internal */
  local(): Promise<Scratch>;
  /**
   * SQL of the model dialect as a query for this target. Addresses and the target's own tables resolve.
   * Where the IR cannot hold it, a DuckDB target gets it as text.
   * @internal
   */
  resolve(sql: Span): Promise<Query>;
  /** @internal Builds a query from SQL of the model dialect and fragments; a list of them is joined by commas. */
  sql(strings: TemplateStringsArray, ...fragments: readonly Fragment[]): Promise<Query>;
  /** @internal */
  renderContext(overrides?: Partial<RenderContext>): RenderContext;
  /** @internal */
  warn(diagnostic: Diagnostic): void;
}
