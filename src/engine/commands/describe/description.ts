/** The file that `describe` writes and `diff --against` reads. docs/changes.md says what it holds. */

import { readFileSync } from "node:fs";
import * as z from "zod";
import { type IngotError, usageError } from "../../../core/diagnostic.js";
import { encodings, grains, type Window } from "../../../core/time.js";
import { type Field, type SqlType, scalarKinds } from "../../../core/types.js";
import { pathLabel } from "../../../project/yaml.js";

export const DESCRIPTION_FORMAT = 1;

const text = z.string();
const scalarKind = z.enum(scalarKinds);

const fullType: z.ZodType<SqlType> = z.lazy(() =>
  z.union([
    z.strictObject({ kind: scalarKind }),
    z.strictObject({ kind: scalarKind, collation: text }),
    z.strictObject({ kind: z.literal("VARCHAR"), ignoredCollation: text }),
    z.strictObject({ kind: z.literal("DECIMAL"), precision: z.int(), scale: z.int() }),
    z.strictObject({ kind: z.literal("LIST"), element: fullType }),
    z.strictObject({ kind: z.literal("STRUCT"), fields: z.array(z.strictObject({ name: text, type: fullType })) }),
    z.strictObject({ kind: z.literal("MAP"), key: fullType, value: fullType }),
    z.strictObject({ kind: z.literal("OTHER"), text }),
  ]),
);

/** A name and a type. Most types are one word. */
const columns = z.array(z.tuple([text, z.union([scalarKind, fullType])]));
export type Columns = z.output<typeof columns>;

export const columnsJson = (fields: readonly Field[]): Columns =>
  fields.map(({ name, type }) => {
    const isWord = Object.values(type).filter((value) => value !== undefined).length === 1;
    return [name, isWord ? scalarKind.parse(type.kind) : JSON.parse(JSON.stringify(type))];
  });

export const fieldsOf = (listed: Columns): Field[] =>
  listed.map(([name, type]) => ({ name, type: typeof type === "string" ? { kind: type } : type }));

const time = text.refine((value) => !Number.isNaN(Date.parse(value)), "It is no time.");
const windows = z.array(z.tuple([time, time]));
export type Windows = z.output<typeof windows>;

const timeText = (instant: number): string =>
  new Date(instant).toISOString().replace(/T00:00:00.000Z|:00.000(?=Z)/, "");

/** So that the file does not grow with a table whose partitions have gaps. */
const MOST_WINDOWS = 8;

/** `all` are in order. Only the widest gaps between them stay. */
export function windowsJson(all: readonly Window[]): Windows {
  const gapBefore = (at: number): number => (all[at]?.start ?? 0) - (all[at - 1]?.end ?? Number.NEGATIVE_INFINITY);
  const firsts = [...all.keys()]
    .sort((a, b) => gapBefore(b) - gapBefore(a) || a - b)
    .slice(0, MOST_WINDOWS)
    .sort((a, b) => a - b);
  return firsts.map((first, at) => [
    timeText(all[first]?.start ?? 0),
    timeText(all[(firsts[at + 1] ?? all.length) - 1]?.end ?? 0),
  ]);
}

export const windowsIn = (listed: Windows): Window[] =>
  listed.map(([start, end]) => ({ start: Date.parse(start), end: Date.parse(end) }));

/** Whole, with whatever else a clock says. */
const clock = z.looseObject({
  column: text,
  grain: z.enum(grains),
  zone: text.optional(),
  encoding: z.enum(encodings).optional(),
});

/** The partitions that have rows. */
const held = z.object({
  clock,
  windows,
  /** Of a source: where rows have expired. */
  expired: windows.optional(),
});
export type Held = z.output<typeof held>;

const tableName = z.object({ catalog: text.optional(), schema: text, name: text });

/** A number stands for one of the codes of the table's outline, since those may differ from machine to machine. */
const code = z.union([text, z.int().nonnegative()]);
export type Code = z.output<typeof code>;

/** A provenance without its inputs. */
const build = z.object({
  code,
  basis: text.optional(),
  fold: code.optional(),
  kept: z.literal(true).optional(),
  /** Some rows in reach had expired already. */
  isLate: z.literal(true).optional(),
  /** The partitions that were built so. Absent for a table or view as a whole. */
  windows: windows.optional(),
});
export type Build = z.output<typeof build>;

const outline = z.object({
  code: text,
  settings: text,
  key: z.array(text).optional(),
  hooks: text.optional(),
  rows: text,
  columns: z.array(z.tuple([text, text])),
});

const table = tableName.extend({
  kind: z.enum(["table", "view"]).optional(),
  /** Absent for a table that is not the project's, and that nothing reads. */
  columns: columns.optional(),
  /** The record that it has. "claim" is a table of the project's that has none, and a stranger's table has nothing. */
  record: z.enum(["table", "load", "seed", "claim"]).optional(),
  /** Its entry in the roster. */
  entry: z
    .object({
      node: text,
      isOfOtherProject: z.literal(true).optional(),
      isLeft: z.literal(true).optional(),
      move: z.object({ from: tableName, isCopied: z.boolean() }).optional(),
    })
    .optional(),
  clock: clock.optional(),
  builds: z.array(build).optional(),
  held: held.optional(),
  /** The nodes that it was made from, by the addresses that they had. */
  inputs: z.array(text).optional(),
  /** Of a load. */
  hasRows: z.boolean().optional(),
  outline: outline.optional(),
});
export type DescribedTable = z.output<typeof table>;

const source = z.object({
  name: text,
  /** Where it is a table of the target. */
  table: tableName.optional(),
  /** Otherwise a digest of its location as that is written. */
  location: text.optional(),
  isRemote: z.boolean().optional(),
  /** The columns whose types were declared, and whether no others were read. */
  declared: columns.optional(),
  isFullyTyped: z.boolean().optional(),
  columns,
  held: held.optional(),
});
export type DescribedSource = z.output<typeof source>;

const description = z.object({
  ingot: z.literal("description"),
  format: z.literal(DESCRIPTION_FORMAT),
  /** Its declared name. */
  project: text.optional(),
  target: z.object({ name: text, type: text, schema: text, catalog: text.optional(), version: text.optional() }),
  /** Those of which all tables are listed. */
  schemas: z.array(text),
  sources: z.array(source),
  tables: z.array(table),
  /** By a digest of SQL that only the target can bind: its columns. */
  probes: z.array(z.tuple([text, columns])),
  /** By model or source: the nodes that it reads through the target's views and macros. */
  hiddenReads: z.array(z.tuple([text, z.array(text)])),
});
export type Description = z.output<typeof description>;

/** A line for each table, so that Git shows which have changed. It is ASCII, which every shell passes on as it is. */
export function descriptionText(given: Description): string {
  const lines = Object.entries(description.parse(given))
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      const items = Array.isArray(value) ? value.map((item) => `    ${JSON.stringify(item)}`) : [];
      return `  "${key}": ${items.length > 0 ? `[\n${items.join(",\n")}\n  ]` : JSON.stringify(value)}`;
    });
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `{\n${lines.join(",\n")}\n}\n`.replace(/[\u007f-\uffff]/g, escaped);
}

const describeAgain = "Write it with `ingot describe --target NAME --output FILE`.";

export const badDescription = (shown: string, what: string, help = describeAgain): IngotError =>
  usageError({ code: "bad-description", message: `${shown} ${what}`, help });

function textAt(path: string, shown: string): string {
  try {
    const bytes = readFileSync(path);
    // Windows PowerShell redirects to UTF-16. The decoder drops the byte order mark of either.
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
  } catch (error) {
    const reason = error instanceof Error && "code" in error ? error.code : error;
    throw badDescription(shown, reason === "ENOENT" ? "does not exist." : `cannot be read: ${reason}.`);
  }
}

function jsonIn(content: string, shown: string): unknown {
  try {
    return JSON.parse(content);
  } catch {
    const isOurs = /^\s*\{\s*"ingot"/.test(content);
    throw badDescription(shown, isOurs ? "is cut short or damaged." : "is not a description of a target.");
  }
}

/** `path` is absolute, and `shown` is as the user wrote it. */
export function readDescription(path: string, shown: string): Description {
  const json = jsonIn(textAt(path, shown), shown);
  const head = z.object({ ingot: z.literal("description"), format: z.int() }).safeParse(json).data;
  if (!head) throw badDescription(shown, "is not a description of a target.");
  if (head.format > DESCRIPTION_FORMAT) {
    const what = `has format ${head.format}, and this version of ingot reads up to ${DESCRIPTION_FORMAT}.`;
    throw badDescription(shown, what, "Upgrade ingot, or write the file again with this version.");
  }
  const parsed = description.safeParse(json);
  if (parsed.success) return parsed.data;
  throw badDescription(shown, `is damaged at ${pathLabel(parsed.error.issues[0]?.path ?? [])}.`);
}
