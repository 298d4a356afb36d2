/** How runs brought their models up to date. */

/** The flags that make a run take every increment that it can prove, however small the tables are. */
export const preferIncrements: readonly string[] = ["--prefer-increments"];

/** A model's entry in `run --json`. */
export interface Outcome {
  readonly name: string;
  readonly status: string;
  readonly method?: string;
  readonly why?: string;
}

export const isByKey = ({ method }: Outcome): boolean => method === "keys" || method === "partials";

/** A run rebuilds a model whose increment raised an error. The rows are then right, and the bug is hidden. */
export const fellBack = ({ why }: Outcome): boolean => why?.includes("the increment failed") ?? false;

export class Tally {
  readonly counts = { keys: 0, partials: 0, partitions: 0, whole: 0 };

  add(outcomes: readonly Outcome[]): void {
    for (const { status, method } of outcomes) if (status === "ran" && method in this.counts) this.counts[method]++;
  }

  get shareByKey(): number {
    const { keys, partials, partitions, whole } = this.counts;
    return (keys + partials) / (keys + partials + partitions + whole || 1);
  }

  toString(): string {
    const counts = Object.entries(this.counts).map(([method, count]) => `${count} ${method}`);
    return `${counts.join(", ")}: ${Math.round(100 * this.shareByKey)}% by keys or partials`;
  }
}
