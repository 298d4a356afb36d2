import type { TableName } from "../../relation.js";
import { stateKey } from "../../state/keys.js";
import type { TableState } from "../../state/table.js";
import type { Situation } from "../situation.js";

/** A helper table is never hashed, so its record counts only while nobody has touched it. */
export async function intactState(
  { state, flags }: Pick<Situation, "state" | "flags">,
  table: TableName,
): Promise<TableState | undefined> {
  const isTrusted = !flags.rescan && !flags.fullRefresh && (await state.record(stateKey(table)))?.intact;
  return isTrusted ? state.recorded(table) : undefined;
}
