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
  hasAssertion(assertion: { readonly name: string; readonly span: Span }): boolean;
}

export interface Tool {
  /** Nothing more is started after the first failure. */
  readonly failFast: boolean;
  /** What a warning becomes: itself, an error or nothing. */
  judge(warning: Diagnostic): Diagnostic | undefined;
  /** Undefined for everything. */
  select(selection: Selection, warn: (warning: Diagnostic) => void): Selected | undefined;
  /** One line for each thing that is selected, as the tool lists it. */
  list(selection: Selection, warn: (warning: Diagnostic) => void): readonly string[];
  /** Renders a query that is in no file of the project. */
  render(sql: Span, context: RenderContext): Promise<Span>;
  /** Calls a macro with `args`, a YAML map. */
  call(macro: string, args: string | undefined, context: RenderContext): Promise<void>;
}
