/** What a project of another tool brings of that tool's command line. Its reader knows the formats; nothing else does. */
import type { Diagnostic, Span } from "../diagnostic.js";
import type { RenderContext } from "./body.js";

export type Argument = string | number | boolean | readonly string[];

/** The command that a project is read for. */
export interface Invocation {
  /** Such as `build` or `source freshness`. */
  readonly command: string;
  /** The words of the command line. */
  readonly typed?: readonly string[] | undefined;
  /** The flags that were given, there or in the environment, by the tool's own names, such as `fail_fast`. */
  readonly args: Readonly<Record<string, Argument | undefined>>;
  /** For a retry: the tool's ids of what is left to do. They take the place of the selection. */
  readonly retried?: readonly string[] | undefined;
}

export interface Selection {
  readonly select?: readonly string[] | undefined;
  readonly exclude?: readonly string[] | undefined;
  /** Completes short names: under the scope `silver`, `events` is `silver.events`. */
  readonly scope?: string | undefined;
}

export interface Selected {
  hasNode(name: string): boolean;
  hasAssertion(assertion: { readonly kind: "check" | "test"; readonly name: string }): boolean;
  readonly warnings: readonly Diagnostic[];
}

/** A query that the tool compiles and that is no model of ours, such as a test or an analysis. */
export interface ToolQuery {
  readonly name: string;
  readonly kind: "check" | "analysis";
  /** The selection names it. A test may also come along with its model. */
  readonly isNamed: boolean;
  render(context: RenderContext): Promise<Span>;
}

export interface Macro {
  readonly name: string;
  readonly package: string;
  /** The tag that opens it. */
  readonly span: Span;
}

export interface Tool {
  /** Nothing more is started after the first failure. */
  readonly failFast: boolean;
  /** What a warning becomes: itself, an error or nothing. */
  judge(warning: Diagnostic): Diagnostic | undefined;
  /** The mistakes that were found in reading it, each of which otherwise fails only its own node. */
  faults(): readonly Diagnostic[];
  /** Undefined for everything. */
  select(selection: Selection): Selected | undefined;
  /** One line for each thing that is selected, as the tool lists it. */
  list(selection: Selection): readonly string[];
  queries(selection: Selection): readonly ToolQuery[];
  /** Renders a query that is in no file of the project. */
  render(sql: Span, context: RenderContext): Promise<Span>;
  /** Those that the project and its packages define, the project's first. */
  macros(): readonly Macro[];
  /** Calls a macro, with the arguments that the command was given. */
  call(macro: string, context: RenderContext): Promise<void>;
}
