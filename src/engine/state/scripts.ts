/** What the hooks and scripts of one run may have changed behind the back of the records. */

import type { TableName } from "../../core/relation.js";
import type { Effect } from "../../core/syntax/effects.js";
import { sameName } from "../../core/types.js";

interface Entry extends Effect {
  readonly author: object;
}

/** In `a.t`, `a` may be a database, whose schema is then main. */
function isNamedBy(path: readonly string[], { schema, name }: TableName): boolean {
  const [last = "", before = ""] = path.toReversed();
  const mayBeDatabase = path.length === 2 && sameName(schema, "main");
  return sameName(last, name) && (path.length === 1 || mayBeDatabase || sameName(before, schema));
}

export class ScriptBook {
  private readonly entries: Entry[] = [];
  /** Those whose statements are not all committed or undone yet. */
  private readonly atWork = new Set<object>();
  private changes = 0;

  /** Call it before the statement runs, and `end` for its author afterwards. */
  note(author: object, effect: Effect): void {
    if (effect.names.length === 0 && !effect.setting && !effect.macro && !effect.anywhere) return;
    this.entries.push({ ...effect, author });
    this.atWork.add(author);
    this.changes++;
  }

  /** Gives whether it may have changed anything at all. */
  end(author: object): boolean {
    if (!this.atWork.delete(author)) return false;
    this.changes++;
    return this.entries.some((entry) => entry.author === author && entry.anywhere);
  }

  /** While it stays the same, no script has changed anything. */
  get version(): number {
    return this.changes;
  }

  /** The statements that have changed a setting. */
  get settings(): string[] {
    return [...new Set(this.entries.flatMap(({ setting }) => setting ?? []))];
  }

  hasNamed(table: TableName): boolean {
    return this.entries.some(({ names }) => names.some((path) => isNamedBy(path, table)));
  }

  hasMade(macro: string): boolean {
    return this.entries.some((entry) => sameName(entry.macro ?? "", macro));
  }

  /** Gives a test of whether a script that was not over at this moment has touched one of some tables. */
  watch(): (tables: readonly TableName[]) => boolean {
    const over = new Set(this.entries.filter(({ author }) => !this.atWork.has(author)));
    return (tables) =>
      this.entries.some(
        (entry) =>
          !over.has(entry) &&
          (entry.anywhere || entry.names.some((path) => tables.some((table) => isNamedBy(path, table)))),
      );
  }
}
