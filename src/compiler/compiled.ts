import type { Reader } from "../backends/backend.js";
import type { Span } from "../core/diagnostic.js";
import type { Graph } from "../core/graph.js";
import type { Query, Scan } from "../core/ir/nodes.js";
import type { Layout } from "../core/links/layout.js";
import type { RenderContext, Rendered } from "../core/model/body.js";
import type { Model, ProjectNode } from "../core/model/project.js";
import type { Unit } from "../core/plan/unit.js";
import type { Analysis, Subject } from "../core/reach/analysis.js";
import type { Catalog } from "../core/resolve/catalog.js";
import type { Reads } from "../core/resolve/reads.js";
import type { Field } from "../core/types.js";

export interface ProjectGraph extends Graph {
  /** For each model of plain SQL, what it reads that is no node. Only the target can tell what lies behind that. */
  readonly outside: ReadonlyMap<string, Reads>;
}

export interface CompiledModel {
  readonly model: Model;
  /** Ephemeral models are inlined; views are scanned. */
  readonly query: Query;
  /** As a table stores them. */
  readonly columns: readonly Field[];
}

/** Thrown for a model whose columns depend on the rows, or the rendering, of an input that this run has yet to build. */
export const NEEDS_INPUTS = "needs-inputs";

export interface DraftReader extends Pick<Reader, "describe" | "rows" | "fingerprint"> {
  /** The query as the target must be given it. */
  over(query: Query): Promise<Query>;
}

/** Compiles on demand and remembers. Failures are `IngotError`s that name their model. */
export interface Compiler {
  readonly catalog: Catalog;
  /** By its exact name. */
  node(name: string): ProjectNode;
  /** By an address or a table's name, as a user would type it. */
  find(name: string): ProjectNode | undefined;
  /** A template is rendered for all of history, as on a first build. */
  model(name: string): Promise<CompiledModel>;
  /** The model's query with the views that it sees through inlined, so that it scans only what is fingerprinted. */
  expanded(name: string): Promise<Query>;
  subject(name: string): Promise<Subject>;
  analysis(name: string): Promise<Analysis>;
  /** Of the model's query, or of the `unit` that is kept for it. */
  layout(model: Model, unit?: Unit): Promise<Layout>;
  columnsOf(name: string): Promise<readonly Field[]>;
  /** Of a source, or of a model or seed that has a table or view. */
  scanOf(name: string): Promise<Scan>;
  /** Renders a template; plain SQL comes back as it is. */
  render(model: Pick<Model, "name" | "body">, overrides?: Partial<RenderContext>): Promise<Rendered>;
  /** What `render` gave, as a query for the target. `reader` is the transaction in which its `before` hooks ran. */
  bind(model: Model, sql: Span, reader?: Pick<Reader, "describe">): Promise<Query>;
  /** One step of work on what `name` stands for, which is kept between commands for as long as `key` stays the same. */
  kept<Value>(name: string, key: string, step: string, compute: () => Promise<Value>): Promise<Value>;
  /** The nodes that the current run has yet to build. */
  readonly unbuilt: Set<string>;
  /** Those of them whose new rows can be read already, though the target does not show them yet. */
  readonly drafts: Map<string, DraftReader>;
  /** The nodes that a model or source reads through the target. Its columns follow from theirs. */
  readonly hiddenInputs: Map<string, readonly string[]>;
}
