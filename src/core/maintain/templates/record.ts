/** What a run remembers of the SQL that a template gave. */

import { type Span, textOf } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import type { Rendered } from "../../model/body.js";
import type { Model, Project } from "../../model/project.js";
import type { Step } from "../../plan/plan.js";
import type { TableName } from "../../relation.js";
import { readDocument, writeDocument } from "../../state/document.js";
import { renderedKey } from "../../state/keys.js";
import type { Occasion, StoredState } from "../situation.js";

export interface Rendering {
  readonly project: string;
  /** Changes with the model's SQL for this `occasion` and with its settings, but not with the id or time of the run. */
  readonly version: string;
  readonly occasion: Occasion;
  /** A digest of the comments and indexes that the table was given. */
  readonly annotations: string;
  /** Of a table that can be fresh: its own token of order, and those of its inputs. */
  readonly order?: string | undefined;
  readonly isSorted?: boolean | undefined;
  readonly inputOrders?: Readonly<Record<string, string>> | undefined;
  /** Of a view: the SQL that its readers inline, and what it was bound to. */
  readonly view?: { readonly sql: string; readonly code: string | undefined } | undefined;
}

const withoutStamps = ({ runStamps = [] }: Project, sql: Span): string =>
  runStamps.reduce((text, stamp) => text.replaceAll(stamp, ""), textOf(sql));

export const annotationsDigest = ({ annotations }: Pick<Model, "annotations">): string => digest([annotations]);

export const rendering = (project: Project, model: Model, { sql, hooks }: Rendered, occasion: Occasion): Rendering => ({
  project: project.name,
  version: digest([withoutStamps(project, sql), model.strategy, model.contract, hooks !== undefined]),
  occasion,
  annotations: annotationsDigest(model),
});

/** A view's counts only while nobody has replaced the view. */
export async function renderingOf(state: StoredState, table: TableName): Promise<Rendering | undefined> {
  const record = await state.record(renderedKey(table));
  return record?.intact ? readDocument<Rendering>(record.document) : undefined;
}

export const remembering = (table: TableName, made: Rendering): Step & { readonly kind: "remember" } => ({
  kind: "remember",
  key: renderedKey(table),
  document: writeDocument(made),
  isForReaders: true,
  ...(made.view && { table }),
});
