/** What the use cases share. `commands/open.ts` opens one; every other file of the engine takes it as an argument. */

import type { Backend } from "../backends/backend.js";
import type { Transfer } from "../backends/remote/remote.js";
import type { CompileContext } from "../compiler/context.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Query } from "../core/ir/nodes.js";
import type { ProjectNode } from "../core/model/project.js";
import type { Plan } from "../core/plan/plan.js";
import type { Window } from "../core/time.js";
import type { Field } from "../core/types.js";

export type EngineEvent =
  | { readonly kind: "planned"; readonly models: readonly string[] }
  | { readonly kind: "waiting"; readonly holder: string }
  | { readonly kind: "started"; readonly model: string }
  | {
      readonly kind: "chunk";
      readonly model: string;
      readonly index: number;
      readonly count: number;
      readonly windows: readonly Window[];
    }
  | {
      readonly kind: "finished";
      readonly model: string;
      readonly status: string;
      readonly summary: string;
      readonly seconds: number;
    }
  /** Rows or objects are being fetched from S3 or PostgreSQL. */
  | ({ readonly kind: "transfer" } & Transfer)
  | { readonly kind: "note"; readonly message: string }
  /** From a template. "print" is its output, and the others are levels of a log. */
  | { readonly kind: "said"; readonly message: string; readonly level: "print" | "info" | "debug" };

export interface Environment {
  readonly name: string;
  /** The same project and target outside the environment. */
  readonly production: Workspace;
  /** The nodes that are stored in the environment. A run builds no others. */
  readonly members: ReadonlySet<string>;
  /** Those that earlier runs have put there. */
  readonly held: readonly string[];
  /** The steps that make the environment ready for a run of these members, which drops the history of those that it `discards`. */
  preparation(nodes: readonly ProjectNode[], discards: (node: ProjectNode) => boolean): Promise<Plan>;
}

export interface Workspace extends CompileContext {
  /** @internal */
  readonly environment?: Environment | undefined;
  /** @internal */
  readonly signal: AbortSignal | undefined;
  /** @internal Nothing more is started after the first failure. */
  readonly failFast: boolean;
  /** @internal The target, opened on first use with the access that the workspace was given. */
  backend(): Promise<Backend>;
  /** @internal An in-memory DuckDB, for work that stays on this machine. */
  local(): Promise<Backend>;
  /** @internal The rows of a model, seed, source or table of the target, by address or name. Undefined if it is not there. */
  read(name: string): Promise<Query | undefined>;
  /** @internal The columns of a model, seed or source. */
  columnsOf(name: string): Promise<readonly Field[]>;
  /** @internal The same target and graph, with these nodes in place of the project's. It is closed with this workspace. */
  variant(nodes: readonly ProjectNode[], how?: Pick<CompileContext, "asWritten">): Workspace;
  readonly warnings: readonly Diagnostic[];
  /** @internal */
  emit(event: EngineEvent): void;
  close(): Promise<void>;
}
