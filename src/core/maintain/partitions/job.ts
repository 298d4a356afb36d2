/** All that decides what is written to one unit's table in one run. */

import type { Query } from "../../ir/nodes.js";
import type { Abilities } from "../../model/abilities.js";
import type { Planner } from "../../plan/plan.js";
import type { Write } from "../../plan/write.js";
import type { Readings } from "../../state/reading.js";
import type { TableState } from "../../state/table.js";
import type { Window } from "../../time.js";
import type { Flags } from "../situation.js";
import type { Survey } from "./work.js";

export interface Chunk {
  readonly windows: readonly Window[];
  /** Absent while there is no table. */
  readonly before: TableState | undefined;
  /** Where single rows are written, in place of windows: those that are added or removed. */
  readonly changed?: Query;
  /** Writes the chunk and its record, and gives that. */
  write(): Planner<TableState>;
}

/** Lets a caller add steps of its own to each chunk's transaction. It must call `write` once, and return what that gave. */
export type AroundChunk = (chunk: Chunk) => Planner<TableState>;

export interface Job extends Survey {
  readonly flags: Flags;
  readonly abilities: Abilities;
  /** In a dry run: which partitions there are is not known yet. */
  readonly isBlind: boolean;
  /** A row that fits no partition makes the chunk's query fail. */
  readonly isGuarded: boolean;
  readonly migration: readonly Write[];
  /** For the record of a table that is created. */
  readonly readings?: Readings | undefined;
  readonly around?: AroundChunk | undefined;
}
