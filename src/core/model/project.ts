/** What every project format is read into. A name is an address without its `smelt.` or `ingot.` prefix. */

import type { Diagnostic, Span } from "../diagnostic.js";
import type { Interval } from "../interval.js";
import type { FileSet, ForeignTable, TableName } from "../relation.js";
import type { Clock, Window } from "../time.js";
import type { Artifacts, Ending } from "./artifacts.js";
import type { Check, UnitTest } from "./assertions.js";
import type { Body, RenderContext, Rendered } from "./body.js";
import type { Connection } from "./connection.js";
import type { Derivation } from "./derivation.js";
import type { Freshness } from "./freshness.js";
import type { Load } from "./load.js";
import type { Target } from "./target.js";
import type { Tool } from "./tool.js";

export interface ColumnSpec {
  readonly name: string;
  readonly span: Span;
  /** As written; the binder reads it. */
  readonly type?: string | undefined;
  /** A type that only documents the column. No run goes by it. */
  readonly documentedType?: string | undefined;
  readonly description?: string | undefined;
  /** Of a table that has no query. */
  readonly primaryKey?: boolean | undefined;
  /** SQL for the rows that were stored before the column existed. */
  readonly default?: string | undefined;
  readonly backfill?: string | undefined;
}

/** What a table is given besides its rows. */
export interface Annotations {
  readonly comment?: string | undefined;
  readonly columns: readonly { readonly name: string; readonly comment: string }[];
  /** Their columns are SQL. */
  readonly indexes: readonly { readonly columns: readonly string[]; readonly unique: boolean }[];
}

interface Described {
  readonly name: string;
  readonly table: TableName;
  /** Set where an environment or a test stores the node elsewhere: the table that SQL knows it by. */
  readonly usualTable?: TableName | undefined;
  /** Where it is declared. */
  readonly span: Span;
  readonly description?: string | undefined;
  readonly owner?: string | undefined;
  readonly tags: readonly string[];
  readonly columns: readonly ColumnSpec[];
  readonly annotations?: Annotations | undefined;
  /** `span` is the declaration, for a clock column that turns out not to exist. */
  readonly clock?: (Clock & { readonly span: Span }) | undefined;
}

export type Waiver = "window-functions" | "having" | "limit" | "subqueries" | "nondeterministic" | "distinct";

/** What the user tells ingot to take on trust, or to read whole. */
export interface Assumptions {
  /** Rows that share `key` share the partition of `column`. */
  readonly determines: readonly { readonly key: string; readonly column: string; readonly span: Span }[];
  readonly waivers: readonly Waiver[];
  /** Columns that may differ between runs. */
  readonly plausibleColumns: readonly string[];
  /** Inputs that are read whole although they have a clock. */
  readonly fullScan: readonly string[];
  /** Inputs without a clock whose changes dirty nothing. */
  readonly ignoreChanges: readonly string[];
}

export const noAssumptions: Assumptions = {
  determines: [],
  waivers: [],
  plausibleColumns: [],
  fullScan: [],
  ignoreChanges: [],
};

export type Strategy =
  | { readonly kind: "view" | "ephemeral" | "partition" }
  /** Without `refresh` it is always rebuilt whole. With "incremental", one that could only ever be is refused. */
  | { readonly kind: "table"; readonly refresh?: "cheapest" | "incremental" }
  /** With `bestEffort`, what cannot be folded is rebuilt whole and not refused, and joins come after the fold. */
  | { readonly kind: "key"; readonly uniqueKey?: readonly string[] | undefined; readonly bestEffort?: boolean }
  | Load;

/** Statements of a native model, with its table's name in place of `{{ this }}`. */
export interface Hook {
  readonly sql: string;
  readonly span: Span;
}

export interface Model extends Described {
  readonly kind: "model";
  readonly body: Body;
  readonly strategy: Strategy;
  /** Its table stands for a view that the target cannot store. Readers inline it as they would the view. */
  readonly declaredAsView?: boolean | undefined;
  readonly derivation?: Derivation | undefined;
  readonly assumptions: Assumptions;
  /** The query must give exactly `columns`, with their types. The table has them in that order. */
  readonly contract?: boolean | undefined;
  /** Rebuild the table when its columns change, instead of altering it. */
  readonly rebuildOnSchemaChange?: boolean | undefined;
  /** Warn when a derived reach is longer. */
  readonly horizonCeiling?: Interval | undefined;
  /** The addresses that it had before. */
  readonly renamedFrom?: readonly { readonly name: string; readonly span: Span }[] | undefined;
  /** Of a native model. A template gives its own as it is rendered. */
  readonly hooks?: { readonly before: readonly Hook[]; readonly after: readonly Hook[] } | undefined;
}

export interface Source extends Described {
  readonly kind: "source";
  /** Read in place where the target can; elsewhere `copy` puts the rows in `table`. */
  readonly files?: Omit<FileSet, "columns"> | undefined;
  /** In place of files, and read as they are. */
  readonly foreign?: ForeignTable | undefined;
  /** The SQL that a template gives for it, where that is not its table's name. */
  readonly readAs?: string | undefined;
  /** The absolute paths and patterns in its location, where that is SQL. */
  readonly reads?: readonly string[] | undefined;
  /** Of a native source with an origin: where that is, as it is written: the same text on every machine. */
  readonly location?: string | undefined;
  readonly appendOnly: boolean;
  readonly freshness?: Freshness | undefined;
  /** Only partitions this close to the newest one of the previous run can change. */
  readonly changesWithin?: Interval | undefined;
  /** Rows expire this long before the newest partition. */
  readonly retention?: Interval | undefined;
  /** Rows that share the key lie within this long of each other. */
  readonly keyRecurrence?: { readonly key: readonly string[]; readonly window: Interval } | undefined;
}

/** Where an embedded target reads a source that is not one of its own tables. */
export const originOf = (node: ProjectNode): FileSet | ForeignTable | undefined =>
  node.kind === "source" ? (node.files ?? node.foreign) : undefined;

/** It declares columns, each with a type. Then just those are read. */
export const isFullyTyped = ({ columns }: Source): boolean =>
  columns.length > 0 && columns.every(({ type }) => type !== undefined);

export interface Seed extends Described {
  readonly kind: "seed";
  /** Absolute. */
  readonly path: string;
  /** Whose rules give the types of undeclared columns. */
  readonly inference: "native" | "dbt";
  /** The name of each column, from the one in the file. */
  readonly rename?: ((name: string) => string) | undefined;
  readonly hooks?: Rendered["hooks"];
  readonly delimiter?: string | undefined;
  readonly ephemeral: boolean;
}

export type ProjectNode = Model | Source | Seed;

export interface FunctionParam {
  readonly name: string;
  /** As written, such as `Expr<Numeric>` or `TableExpr`. */
  readonly type?: string | undefined;
  readonly default?: Span | undefined;
}

/** A `smelt.define`. Calls are inlined. */
export interface SqlFunction {
  readonly name: string;
  readonly span: Span;
  readonly params: readonly FunctionParam[];
  /** What stands between the parentheses after AS. */
  readonly body: Span;
}

/** A project as it is for one target. */
export interface Project {
  readonly format: "native" | "dbt" | "bruin" | "profiles";
  readonly name: string;
  /** The `name` in ingot.yml. It keeps apart the tables of projects that share a target. */
  readonly declaredName?: string | undefined;
  /** Absolute. */
  readonly root: string;
  readonly target: Target;
  /** One of its targets is Spark, whichever is chosen. */
  readonly hasSparkTarget?: boolean | undefined;
  readonly connections?: ReadonlyMap<string, Connection> | undefined;
  readonly nodes: readonly ProjectNode[];
  readonly functions: readonly SqlFunction[];
  readonly checks: readonly Check[];
  readonly tests: readonly UnitTest[];
  readonly vars: Readonly<Record<string, string>>;
  /** Statements to run before and after the models of a run. */
  readonly hooks?:
    | ((when: "start" | "end", context: RenderContext, nodes: readonly Ending[]) => Promise<readonly string[]>)
    | undefined;
  /** Texts that templates can print and that differ on every run: its id and its time. */
  readonly runStamps?: readonly string[] | undefined;
  /** The window that the templates were read for, in a format whose every model sees it. */
  readonly window?: Window | undefined;
  /** How many models to work on at once, where the project says so. */
  readonly jobs?: number | undefined;
  /** Set where the format has selectors, flags and commands of its own. */
  readonly tool?: Tool | undefined;
  /** Set where the format keeps files about its commands. */
  readonly artifacts?: Artifacts | undefined;
  readonly warnings: readonly Diagnostic[];
}
