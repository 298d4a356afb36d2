/**
 * What `diff` needs to know of the SQL that built a table, once that SQL is gone. No run depends on it. Unlike a code
 * hash, it is the same on every machine, and no secret goes into it.
 */

import { digestsOf, type HasChanged } from "../algebra/digests.js";
import { textOf } from "../diagnostic.js";
import { digest } from "../fingerprint.js";
import type { Query, Scan } from "../ir/nodes.js";
import { mapScans, rewriteQuery, scansOf } from "../ir/walk.js";
import { abilitiesOf } from "../model/abilities.js";
import { clockOf } from "../model/clock.js";
import { loadMethodOf } from "../model/history.js";
import { isFullyTyped, type Model } from "../model/project.js";
import { settingsOf } from "../plan/basis.js";
import { codeHash } from "../plan/code-hash.js";
import { tableLabel } from "../relation.js";
import type { Secrets } from "../secrets/secrets.js";
import { typeText } from "../types.js";
import type { Method } from "./maintainer.js";
import type { Compiled } from "./situation.js";

/** See `digestsOf`. */
export interface Values {
  readonly rows: string;
  readonly columns: readonly (readonly [name: string, digest: string])[];
}

export interface Outline extends Values {
  /** Changes when the codes of the model's maintainer do. */
  readonly code: string;
  /** A digest of the target's. */
  readonly settings: string;
  /** Of a load. */
  readonly key?: readonly string[] | undefined;
  /** See `hooksDigest`. */
  readonly hooks?: string | undefined;
}

/** With one mark in place of any secret. It is the same query if it has none. */
export function withoutSecrets(query: Query, secrets: Secrets): Query {
  const tells = (text: unknown): text is string => typeof text === "string" && secrets.areIn(text);
  return rewriteQuery(query, {
    expr: (expr) =>
      expr.kind === "literal" && tells(expr.value) ? { ...expr, value: secrets.hide(expr.value) } : expr,
    from(from) {
      if (from.kind !== "scan" || from.relation.kind !== "external" || !tells(from.relation.sql)) return from;
      const sql = secrets.hide(from.relation.sql);
      return { ...from, input: sql, relation: { kind: "external", sql } };
    },
    query: (inner) =>
      inner.kind === "opaque" && inner.parts.some(tells)
        ? { ...inner, parts: inner.parts.map((part) => (tells(part) ? secrets.hide(part) : part)) }
        : inner,
  });
}

export const settingsDigest = ({ project }: Compiled): string => digest(settingsOf(project.target));

/** As they are written, so that no variable's value and no line ending goes into it. */
export const hooksDigest = ({ hooks }: Model): string | undefined =>
  hooks && digest([hooks.before, hooks.after].map((some) => some.map(({ span }) => textOf(span).trim().split(/\s+/))));

const loadOf = ({ strategy }: Model): unknown => strategy.kind === "load" && strategy;

export async function valuesIn(compiled: Compiled, model: Model, hasChanged?: HasChanged): Promise<Values> {
  const { query, columns } = await compiled.model(model.name);
  const found = digestsOf(withoutSecrets(query, compiled.secrets), columns.length, hasChanged);
  return {
    rows: digest([found.rows, loadOf(model)]),
    columns: columns.map(({ name }, at) => [name, found.columns[at] ?? ""]),
  };
}

/** What a view's definition holds of an input. */
function placeOf({ find, project }: Compiled, { input, relation, columns }: Scan): unknown {
  const node = find(input);
  if (node?.kind === "source" && node.location !== undefined && abilitiesOf(project.target).isEmbedded)
    return [node.location, isFullyTyped(node) && columns.map(({ name, type }) => [name, typeText(type)])];
  return relation.kind === "table" && tableLabel(relation);
}

/** A code hash knows a column by its identity, and whether text shares one with its input depends on who bound it. */
const withOwnColumns = (query: Query): Query =>
  rewriteQuery(query, {
    query: (inner) =>
      inner.kind === "opaque" ? { ...inner, columns: inner.columns.map((column) => ({ ...column })) } : inner,
  });

export async function portableCode(compiled: Compiled, model: Model, method: Method): Promise<string> {
  const own = await compiled.model(model.name);
  const [isView, isLoad] = [method === "view", method === "load"];
  const clock = isLoad ? undefined : clockOf(own);
  const query = isLoad || (isView && !clock) ? own.query : await compiled.expanded(model.name);
  const assumptions = isView || isLoad ? undefined : model.assumptions;
  const places = isView && scansOf(query).map((scan) => placeOf(compiled, scan));
  return digest([
    method,
    codeHash(withOwnColumns(withoutSecrets(query, compiled.secrets)), clock, assumptions),
    loadOf(model),
    places,
  ]);
}

/** The model as it was while its inputs had other addresses. `formers` has each old one by the new. */
export function withFormerNames(
  compiled: Compiled,
  model: Model,
  formers: ReadonlyMap<string, string>,
): readonly [Compiled, Model] {
  const former = (name: string): string => formers.get(name) ?? name;
  const renamed = (query: Query): Query => mapScans(query, (scan) => ({ ...scan, input: former(scan.input) }));
  const { fullScan, ignoreChanges } = model.assumptions;
  const assumptions = {
    ...model.assumptions,
    fullScan: fullScan.map(former),
    ignoreChanges: ignoreChanges.map(former),
  };
  const then: Compiled = {
    ...compiled,
    model: (name) => compiled.model(name).then((found) => ({ ...found, query: renamed(found.query) })),
    expanded: (name) => compiled.expanded(name).then(renamed),
  };
  return [then, { ...model, assumptions }];
}

export const keyOf = (model: Model): readonly string[] | undefined => {
  const method = loadMethodOf(model);
  return method?.kind === "merge" || method?.kind === "scd2" ? method.keys : undefined;
};

export const outlineOf = async (compiled: Compiled, model: Model, method: Method): Promise<Outline> => ({
  code: await portableCode(compiled, model, method),
  settings: settingsDigest(compiled),
  key: keyOf(model),
  hooks: hooksDigest(model),
  ...(await valuesIn(compiled, model)),
});
