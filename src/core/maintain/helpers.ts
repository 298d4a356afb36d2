/** The tables that ingot keeps beside a model's own. */

import { companionTable, type TableName } from "../relation.js";
import { keysOfTable, stateKey } from "../state/keys.js";
import { allMaintainers } from "./table.js";

const kept = allMaintainers.flatMap(({ helpers = [] }) => helpers);

/** A table is rebuilt under the role "next" before it is swapped in. */
const roles = [...kept, "next", ...kept.map((role) => `${role}__next`)];

export const helpersOf = (table: TableName, some: readonly string[] = roles): TableName[] =>
  some.map((role) => companionTable(table, role));

const helperName = new RegExp(`^(.+?)__(?:${roles.join("|")})$`);

/** The name of the table that a helper belongs to. */
export const helpedBy = ({ name }: TableName): string | undefined => helperName.exec(name)?.[1];

/** Of every record that a node in this table may have left. */
export const keysUnder = (table: TableName): string[] => [...keysOfTable(table), ...helpersOf(table).map(stateKey)];
