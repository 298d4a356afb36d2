/** Inputs and SQL models: what holds the rows that ids and vars are taken from. */
import type { DiagnosticCode } from "../../core/codes.js";
import { failure, type IngotError, type Span, usageError } from "../../core/diagnostic.js";
import { type Model, noAssumptions, type Source, type Strategy } from "../../core/model/project.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { companionTable, literalGlob, type TableName, tableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { isName } from "../../core/syntax/tokens.js";
import { quoted, type Token, unquoted } from "../../core/token.js";
import { findNamed } from "../../core/types.js";
import { hostObject, spliced, TemplateFault } from "../jinja/index.js";
import { readTableName } from "../names.js";
import type { Yaml } from "../yaml.js";
import { type Declarations, type InputSpec, type SqlModelSpec, textAt } from "./declarations.js";
import { addressOf, allOf, type Sql, sql, tokensOf } from "./sql.js";
import { pathFrom, render, type Templates, type Times, timeLiteral } from "./template.js";
import { toDuckDb } from "./warehouse-sql.js";

export interface Reading extends Templates, Pick<ReadOptions, "tokenize" | "isAggregate"> {
  readonly target: Target;
  readonly declared: Declarations;
}

export interface RowId {
  readonly entity: string | undefined;
  readonly type: string;
  readonly value: Sql;
  /** It may link ids where no id_stitcher lists the edge sources. */
  readonly links: boolean;
}

export interface Holder {
  readonly kind: "inputs" | "models";
  readonly name: string;
  /** The name of its node. */
  readonly node: string;
  readonly span: Span;
  readonly ids: readonly RowId[];
  readonly time?: Sql | undefined;
  readonly clock?: Source["clock"];
  readonly appendOnly: boolean;
  readonly where?: Sql | undefined;
}

export const mistake = (code: DiagnosticCode, span: Span, message: string, help: string): IngotError =>
  failure({ code, span, message, help });

/** An expression over one holder's rows, in which `{{name.column}}` may stand for a column. */
function expressionTokens(reading: Reading, name: string, yaml: Yaml): Promise<Token[]> {
  const own = hostObject(name, {}, { attribute: quoted, text: () => quoted(name) });
  const text = render(reading, textAt(yaml), (wanted) => (wanted === name ? own : undefined));
  return tokensOf(reading.tokenize, yaml.span, [text]);
}

export async function holderOf(reading: Reading, spec: InputSpec | SqlModelSpec): Promise<Holder> {
  const { name, span } = spec;
  const isInput = !("single_sql" in spec);
  const tokens = (...path: (string | number)[]): Promise<Token[]> => expressionTokens(reading, name, spec.at(...path));
  const time = spec.occurred_at_col ? await tokens("occurred_at_col") : undefined;
  const appendOnly = spec.contract?.is_append_only ?? false;
  // Profiles never checks a model's occurred_at_col unless the model is append-only, and its examples rely on that.
  const [column] = time?.length === 1 && isName(time) && (isInput || appendOnly) ? time : [];
  const ids = spec.ids.map(async ({ entity, type, to_default_stitcher: links = true }, at) => ({
    entity,
    type,
    links,
    value: toDuckDb(await tokens("ids", at, "select")),
  }));
  return {
    kind: isInput ? "inputs" : "models",
    node: isInput ? `inputs.${name}` : name,
    name,
    span,
    appendOnly,
    ids: await Promise.all(ids),
    time: time && sql`CAST(${toDuckDb(time)} AS TIMESTAMP)`,
    clock: column && { column: unquoted(column), grain: "day", span: spec.at("occurred_at_col").span },
    where: isInput && spec.where ? toDuckDb(await tokens("where")) : undefined,
  };
}

/** A warehouse's database has no counterpart on the target, unless that names a catalog. */
function tableOf({ target }: Reading, spec: InputSpec): TableName {
  const written = spec.table ?? spec.view;
  if (written === undefined) return tableName(target.schema, spec.name);
  const table = readTableName(written, spec.at(spec.table ? "table" : "view").span, target.schema);
  return target.type === "spark" && target.catalog ? table : { ...table, catalog: undefined };
}

export function sourceOf(reading: Reading, spec: InputSpec, { node, clock, appendOnly }: Holder): Source {
  const { span, csv, description } = spec;
  if ((spec.table ?? spec.view ?? csv) === undefined) {
    const help = "Give it a `table`, a `view` or a `csv`. Files in S3 must be loaded into a table first.";
    throw usageError({ code: "missing-key", span, message: `The input ${spec.name} names no rows.`, help });
  }
  const files = csv
    ? ({ kind: "files", format: "csv", path: literalGlob(pathFrom(reading.root, span, csv)) } as const)
    : undefined;
  const table = tableOf(reading, spec);
  return { kind: "source", name: node, table, span, description, files, clock, appendOnly, tags: [], columns: [] };
}

/** A name with a dot is ingot's own, and its table is kept out of the user's schema. */
export function modelOf({ target }: Reading, name: string, span: Span, strategy: Strategy, text: Sql): Model {
  const [first = name, ...rest] = name.split(".");
  const own = tableName(target.schema, first);
  return {
    kind: "model",
    name,
    span,
    strategy,
    table: rest.length > 0 ? companionTable(own, rest.join("_")) : own,
    body: { kind: "sql", sql: spliced(span, text) },
    assumptions: noAssumptions,
    tags: [],
    columns: [],
  };
}

function timeFilters({ begin, end }: Times, time: Sql, includesUntimed: boolean): Sql[] {
  const bounds = [
    ...(begin === undefined ? [] : [sql`${time} >= ${timeLiteral(begin)}`]),
    ...(end === undefined ? [] : [sql`${time} <= ${timeLiteral(end)}`]),
  ];
  if (!includesUntimed) return [sql`${time} IS NOT NULL`, ...bounds];
  return bounds.length > 0 ? [sql`${time} IS NULL OR ${allOf(bounds)}`] : [];
}

/** What stands for it in FROM, without an alias. */
export function relationOf({ times, declared }: Reading, holder: Holder, more: readonly Sql[] = []): Sql {
  const { kind, time, where, node, name } = holder;
  const conditions = [
    ...(where ? [where] : []),
    ...(kind === "inputs" && time ? timeFilters(times, time, declared.project.include_untimed) : []),
    ...more,
  ];
  const address = addressOf(node);
  return conditions.length === 0
    ? [address]
    : sql`(SELECT * FROM ${address} AS ${quoted(name)} WHERE ${allOf(conditions)})`;
}

export const DELTA = "incr_delta_tbl";

/** By `inputs/x`, `models/x` or `models/folder/x`. */
export function findHolder(holders: readonly Holder[], path: string): Holder | undefined {
  const parts = path.split("/").filter((part) => part !== DELTA && part !== "var_table");
  const candidates = parts.length === 1 ? holders : holders.filter(({ kind }) => kind === parts[0]);
  return findNamed(candidates, parts.at(-1) ?? "");
}

/** Throws a `TemplateFault`, which has no place yet. */
export function holderAt(holders: readonly Holder[], path: string): Holder {
  const found = findHolder(holders, path);
  if (found) return found;
  const paths = holders.map(({ kind, name }) => `${kind}/${name}`);
  const help = `${didYouMean(path, paths)}The project has ${paths.join(", ") || "none"}.`;
  throw new TemplateFault(`${path} is no input or model that ingot builds.`, help, "unknown-input");
}

export function holderNamedAt(holders: readonly Holder[], path: string, span: Span): Holder {
  try {
    return holderAt(holders, path);
  } catch (error) {
    throw error instanceof TemplateFault ? mistake(error.code, span, error.message, error.help) : error;
  }
}
