/** History is not a cache: the words for rows that no rebuild gives back, and whether a load has left some. */

import type { Diagnostic } from "../diagnostic.js";
import type { ProjectNode } from "../model/project.js";
import type { TableName } from "../relation.js";
import { loadKey, seedKey, stateKey } from "../state/keys.js";
import type { Clock, Instant } from "../time.js";
import { windowsOf } from "../time.js";
import { windowsText } from "../windows-text.js";
import type { StoredState } from "./situation.js";

export const losesHistory = (
  { name, span }: Pick<ProjectNode, "name" | "span">,
  what: string,
  otherwise: string,
): Diagnostic => ({
  code: "loses-history",
  span,
  model: name,
  message: `${what}, and no rebuild gives those rows back.`,
  help: `${otherwise}, or pass --discard-history ${name} to let them go. The table is as it was.`,
});

export const expiredText = (starts: readonly Instant[], { grain }: Clock): string =>
  `${windowsText(windowsOf(starts, grain))}, whose source rows have expired`;

/** A record of another kind that is intact is the later one. */
export async function holdsLoad(state: StoredState, table: TableName): Promise<boolean> {
  const [load, ...others] = await Promise.all([loadKey, stateKey, seedKey].map((keyOf) => state.record(keyOf(table))));
  return load !== undefined && !others.some((record) => record?.intact);
}
