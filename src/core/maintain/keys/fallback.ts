import type { DiagnosticCode } from "../../codes.js";
import { hasCode } from "../../diagnostic.js";

const statementFailures: readonly DiagnosticCode[] = ["query-failed", "spark-error", "not-portable"];

/**
 * An increment computes keys, and helper tables hold values, for rows on which the model's own query may compute
 * nothing, and it may read an old version whose files are gone. So where one of its statements fails, the model is
 * planned again without it.
 */
export class Fallback {
  /** The statements under way are an increment's, and not the model's own query. */
  isArmed = false;
  /** Once it has been taken. */
  why: string | undefined;

  readonly recovers = (error: unknown): boolean => {
    const takes = this.isArmed && hasCode(error, ...statementFailures);
    this.isArmed = false;
    if (takes && error instanceof Error) this.why = `the increment failed: ${error.message.split("\n")[0]}`;
    return takes;
  };
}
