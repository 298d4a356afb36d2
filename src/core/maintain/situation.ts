/** What a maintainer is told. Nothing here can change a target. */

import type { Diagnostic, Span } from "../diagnostic.js";
import type { Sql } from "../ir/fragment.js";
import type { Query, Scan } from "../ir/nodes.js";
import type { Layout } from "../links/layout.js";
import type { HookMoment, RenderContext, Rendered } from "../model/body.js";
import type { Model, Project, ProjectNode, Seed } from "../model/project.js";
import type { Edge, Unit } from "../plan/unit.js";
import type { Analysis } from "../reach/analysis.js";
import type { Relation, TableName, Versions } from "../relation.js";
import type { TableInfo } from "../result.js";
import type { Secrets } from "../secrets/secrets.js";
import type { Part } from "../state/document.js";
import type { Shortfall } from "../state/expiry.js";
import type { Found, TableState } from "../state/table.js";
import { partsOf } from "../state/table.js";
import type { Clock, Grain, Instant, Window } from "../time.js";
import type { Field } from "../types.js";
import type { Partials } from "./partials/partials.js";
import type { Scope } from "./partitions/work.js";
import type { Inputs } from "./staleness.js";

/** A maintainer's reasons for not keeping a model, which can then only be rebuilt whole. */
export interface Declined {
  readonly refusals: readonly Diagnostic[];
  /** Whether that is done unasked, only with --allow-downgrade, or never. */
  readonly downgrade: "always" | "if-allowed" | "never";
}

/** The project, compiled on demand. */
export interface Compiled {
  readonly project: Project;
  readonly startedAt: Instant;
  readonly secrets: Secrets;
  readonly sql: Sql;
  resolve(sql: Span): Promise<Query>;
  /** The model's query, and its columns as a table stores them. */
  model(name: string): Promise<{ readonly model: Model; readonly query: Query; readonly columns: readonly Field[] }>;
  /** Its query with plain views inlined, so that it scans only what is fingerprinted. */
  expanded(name: string): Promise<Query>;
  /** The same for any query. */
  scansBehind(query: Query): Promise<readonly Scan[]>;
  analysis(name: string): Promise<Analysis>;
  /** Of the model's query, or of the `unit` that is kept for it. */
  layout(model: Model, unit?: Unit): Promise<Layout>;
  find(name: string): ProjectNode | undefined;
  /** Whether a table that is kept by key reads it, and so could use its changed rows. */
  isFollowed(name: string): boolean;
  partials(model: Model): Promise<Partials | Declined>;
  /** The columns of a contract, or of a table that has no query. */
  declaredColumns(model: Model): Promise<readonly Field[]>;
  /** Those of a load's table: its query's, and any that its strategy adds. */
  loadedColumns(model: Model): Promise<readonly Field[]>;
  /** A query of the file for this machine, and a digest that changes whenever its rows can. */
  seedRows(seed: Seed): Promise<{ readonly query: Query; readonly digest: string }>;
  /** The record of how a view's definition reads its files, if it reads any. */
  fileReads(view: TableName, query: Query): { readonly key: string; readonly document: string } | undefined;
}

/** A window as the user gave it is first extended by the model's own reach and lateness. */
export type Asked = Scope | { readonly kind: "window"; readonly window: Window };

/** What the user has asked of every model. */
export interface Flags {
  /** Changes nothing, and reports the most that a real run would do. */
  readonly dryRun?: boolean | undefined;
  /** With `dryRun`: print the statements too. */
  readonly statements?: boolean | undefined;
  /** Take an increment wherever one is proved, whatever it costs. */
  readonly preferIncrements?: boolean | undefined;
  readonly window?: Window | undefined;
  readonly fullRefresh?: boolean | undefined;
  /** Hash every row; trust no record, file time, `append_only` or `changes_within`. */
  readonly rescan?: boolean | undefined;
  /** The most days that one transaction writes. */
  readonly batchSize?: number | undefined;
  readonly perPartition?: boolean | undefined;
  readonly allowColumnRemoval?: boolean | undefined;
  readonly allowFullRefresh?: boolean | undefined;
}

export interface StoredState {
  /** Undefined when there is no such table. `expected` are the columns of its model. Its pages may be unread. */
  find(table: TableName, clock: Clock | undefined, expected: readonly Field[]): Promise<Found | undefined>;
  /** What the record says, whatever has become of the table. Its pages may be unread. */
  recorded(table: TableName): Promise<TableState | undefined>;
  record(key: string): Promise<{ readonly document: string; readonly intact: boolean } | undefined>;
  /** Says which records will be asked for, so that one request reads them. */
  prefetch(keys: readonly string[]): void;
  read(parts: readonly Part[]): Promise<void>;
}

export type Occasion = Partial<Pick<RenderContext, "incremental" | "fullRefresh" | "batch" | "batchClock">>;

/** Another tool's SQL is known only as it runs. A template sees what the Plans so far have written. */
export interface Templates {
  render(model: Model, occasion: Occasion): Promise<Rendered>;
  hooks(hooks: Rendered["hooks"], when: HookMoment, occasion: Occasion): Promise<readonly string[]>;
  /** False where they come to nothing on this target: no statement, no query and no message. */
  haveEffect(hooks: Rendered["hooks"], occasion: Occasion): Promise<boolean>;
  perform(model: Model, work: NonNullable<Rendered["perform"]>, occasion: Occasion): Promise<Span | undefined>;
  /** What `render` gave, as a query. Unless its columns are `needed`, it may list none. */
  bind(model: Model, sql: Span, columns: "needed" | "unneeded"): Promise<Query>;
  readsItself(model: Model, sql: Span): Promise<boolean>;
}

/** The SQL that a template gave as typed IR, with its views inlined. */
export interface Plain {
  readonly query: Query;
  readonly columns: readonly Field[];
  layout(): Promise<Layout>;
}

/** All that decides the rows of the SQL that a template gave. */
export interface Seen {
  /** Changes with all of that but the rows of `scans`. */
  readonly code: string;
  readonly scans: readonly Scan[];
  /** A hook or a script that had not ended when this was seen has written its table or an input. */
  isDisturbed(): boolean;
  /** Or why it has to run as it is written. `declared` are the columns of a contract. */
  plain(declared: readonly Field[] | undefined): Promise<Plain | string>;
}

/** `unseen` says what may change the rows without a run's being able to tell. */
export type Sight = Seen | { readonly unseen: string };

export interface Situation {
  readonly flags: Flags;
  readonly asked: Asked;
  /** The user lets this model lose its history. */
  readonly discardsHistory: boolean;
  readonly isRetry: boolean;
  readonly state: StoredState;
  readonly templates: Templates;
  sight(model: Model, sql: Span): Promise<Sight>;
  /** Whether a hook or a script of this run may have written it. */
  isTouched(table: TableName): boolean;
  describe(table: TableName): Promise<TableInfo | undefined>;
  /** The helper tables that stood beside it when the run first asked. */
  helpersOf(table: TableName): Promise<readonly TableName[]>;
  /** What each input holds, and what this run has changed in it. */
  inputs(scans: readonly Scan[]): Promise<Inputs>;
  /** What has expired from the inputs of a table of this grain. */
  shortfall(grain: Grain, edges: readonly Edge[]): Promise<Shortfall>;
  readonly versions?: Versions | undefined;
  /** The files of a relation. */
  pieces(relation: Relation): Promise<unknown>;
}

/** The record with all its pages read, if there is a table or view of this kind. */
export async function findWhole(
  { state }: Pick<Situation, "state">,
  table: TableName,
  { kind, clock, columns }: Pick<TableState, "kind" | "clock" | "columns">,
): Promise<Found | undefined> {
  const found = await state.find(table, clock, columns);
  if (found?.kind !== kind) return undefined;
  await state.read(partsOf(found));
  return found;
}
