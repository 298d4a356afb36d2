import { type TableName, tableName } from "./relation.js";

/** A name as the user wrote it, without a leading `smelt.` or `ingot.`. */
export const withoutPrefix = (address: string): string => address.replace(/^(?:smelt|ingot)\./i, "");

export const lastPart = (address: string): string => address.slice(address.lastIndexOf(".") + 1);

/** An address as one name: that of its table, or of the CTE in which it is inlined. */
export const flatName = (address: string): string => address.replaceAll(".", "_");

/** Where a native node is stored, unless it chooses. `schema` is the target's. */
export const defaultTable = (schema: string, address: string): TableName => tableName(schema, flatName(address));
