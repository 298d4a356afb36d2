/** The tables that ingot keeps beside a model's own. */
import { companionTable, type TableName } from "../relation.js";

/** Of a key-grain model. */
export const foldRoles = ["partials", "totals"];

/** A rebuild is written to "next" before it is swapped in. */
const roles = [...foldRoles, "next", "partials__next"];

export const helpersOf = (table: TableName, some: readonly string[] = roles): TableName[] =>
  some.map((role) => companionTable(table, role));

const helperName = new RegExp(`^(.+?)__(?:${roles.join("|")})$`);

/** The name of the table that a helper belongs to. */
export const helpedBy = ({ name }: TableName): string | undefined => helperName.exec(name)?.[1];
