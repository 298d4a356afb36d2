/** The keys under which records are stored. */

import { type TableName, tableKey } from "../relation.js";

export const stateKey = (table: TableName): string => `table:${tableKey(table)}`;
export const loadKey = (table: TableName): string => `load:${tableKey(table)}`;
export const seedKey = (table: TableName): string => `seed:${tableKey(table)}`;
export const renderedKey = (table: TableName): string => `rendered:${tableKey(table)}`;
export const copyKey = (table: TableName): string => `copy:${tableKey(table)}`;
export const ownerKey = (table: TableName): string => `owner:${tableKey(table)}`;
export const outlineKey = (table: TableName): string => `outline:${tableKey(table)}`;
export const viewFilesKey = (view: TableName): string => `view-files:${tableKey(view)}`;
/** `schema` is the target's. */
export const rosterKey = (schema: string): string => `tables:${schema.toLowerCase()}`;
export const sourceKey = (name: string): string => `source:${name.toLowerCase()}`;
export const copiedSourceKey = (name: string): string => `copied-${sourceKey(name)}`;

/** A run leaves one of these for a table, by how it builds it. */
export const buildKeys = [stateKey, loadKey, seedKey];

/** Of every record about a table. */
export const keysOfTable = (table: TableName): string[] =>
  [...buildKeys, renderedKey, copyKey, ownerKey, outlineKey].map((keyOf) => keyOf(table));
