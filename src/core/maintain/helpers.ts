/** The tables that ingot keeps beside a model's own. */

import { companionTable, type TableName } from "../relation.js";
import { keysOfTable, stateKey } from "../state/keys.js";
import { allMaintainers } from "./table.js";

const kept = allMaintainers.flatMap(({ helpers = [] }) => helpers);

/** A table is rebuilt under the role "next" before it is swapped in. */
const roles = [...kept, "next", ...kept.map((role) => `${role}__next`)];

export const helpersOf = (table: TableName, some: readonly string[] = roles): TableName[] =>
  some.map((role) => companionTable(table, role));

/** Maintenance by key numbers its helpers, and keeps a log. */
const helperName = new RegExp(`^(.+?)__(?:${roles.join("|")}|(?:seen|part)_\\d+|changes)$`);

/** The name of the table that a helper belongs to. */
export const helpedBy = ({ name }: TableName): string | undefined => helperName.exec(name)?.[1];

/** Whether a record is about this table or one of its helpers. It may also say so of another table's helper. */
export const isUnder = (table: TableName, key: string): boolean =>
  keysOfTable(table).includes(key) || key.startsWith(stateKey(companionTable(table, "")));
