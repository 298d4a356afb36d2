/**
 * Works around a fault of DuckDB 2.0.0. When a transaction's first insert into a table has no rows, and its next has
 * more than a row group, scans miss those rows until a checkpoint. With RETURNING, the second insert
 * appends its rows instead of attaching whole row groups, and scans see them.
 */
import type { TextResult } from "../../core/result.js";
import { runScript } from "../embedded/script.js";
import type { Session } from "../embedded/session.js";

export class Inserts {
  /** Whether each table that this transaction inserted into has gained a row. */
  private readonly gained = new Map<string, boolean>();

  /** A statement of the user's added no row, to whichever table. */
  private scriptAddedNone = false;

  constructor(private readonly session: Session) {}

  /** Runs one of the statements that `writeStatements` gave for this table. */
  async run(table: string, statement: string): Promise<void> {
    const [creates, inserts] = [statement.startsWith("CREATE OR REPLACE TABLE"), statement.startsWith("INSERT")];
    if (creates) this.gained.delete(table);
    if (!(creates || inserts) || this.gained.get(table)) return this.session.run(statement);
    const returns = inserts && (this.gained.has(table) || this.scriptAddedNone);
    const result = await this.session.call((connection) =>
      connection.run(returns ? `${statement}\nRETURNING true` : statement),
    );
    // The result is a count, or a row for each inserted one. A table that is created from its columns gives nothing.
    const [first] = result.chunkCount > 0 ? result.getChunk(0).getColumnValues(0) : [];
    if (returns || first !== undefined) this.gained.set(table, Boolean(first));
  }

  /** The table of a user's insert is not known, so any that is still empty puts it at risk. */
  async runScript(sql: string, isBareInsert: boolean): Promise<TextResult> {
    if (isBareInsert && (this.scriptAddedNone || [...this.gained.values()].includes(false))) {
      await this.session.run(`${sql}\nRETURNING true`);
      return { columns: [], rows: [] };
    }
    return runScript(this.session, sql, (count) => {
      this.scriptAddedNone ||= count === 0n;
    });
  }
}
