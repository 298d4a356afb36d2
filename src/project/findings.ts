import { type Diagnostic, distinct, failure, IngotError, type Span, warning } from "../core/diagnostic.js";
import { pathLabel, type Yaml } from "./yaml.js";

/** Keys that are each valid, but not together. */
export const badSettings = (span: Span, message: string, help: string): Error =>
  failure({ code: "bad-settings", message, help, span });

function throwAsOne(errors: readonly IngotError[]): void {
  if (errors.length === 0) return;
  const kind = errors.some((error) => error.kind === "usage") ? "usage" : "failure";
  throw new IngotError(distinct(errors.flatMap(({ diagnostics }) => diagnostics)), kind);
}

/** The results of steps that do not depend on each other. If any fail, the mistakes of all are thrown. */
export function allOf<const T extends readonly unknown[]>(steps: { readonly [K in keyof T]: () => T[K] }): T {
  const errors: IngotError[] = [];
  const results = steps.map((step) => {
    try {
      return step();
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      return errors.push(error);
    }
  });
  throwAsOne(errors);
  return results as unknown as T;
}

/** Gathers what is wrong with a project, so that one reading reports the mistakes of every file. */
export class Findings {
  private readonly errors: IngotError[] = [];
  private readonly notes: Diagnostic[] = [];
  private readonly unusedKeys = new Map<string, { first: Yaml; reason: string; count: number }>();

  warn(diagnostic: Diagnostic): void {
    this.notes.push(warning(diagnostic));
  }

  /** Warns of those keys that are set, once for the whole project. A key is a dotted path from `yaml`. */
  unused(yaml: Yaml, reasons: Readonly<Record<string, string>>): void {
    for (const [key, reason] of Object.entries(reasons)) {
      const first = yaml.at(...key.split("."));
      if (first.value === undefined) continue;
      const entry = this.unusedKeys.get(key) ?? { first, reason, count: 0 };
      this.unusedKeys.set(key, { ...entry, count: entry.count + 1 });
    }
  }

  /** Undefined when the work ends in a diagnostic, which is kept. */
  async attempt<T>(work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      this.errors.push(error);
      return undefined;
    }
  }

  get hasErrors(): boolean {
    return this.errors.length > 0;
  }

  throwErrors(): void {
    throwAsOne(this.errors);
  }

  get warnings(): Diagnostic[] {
    const unused = [...this.unusedKeys.values()].map(({ first, reason, count }) =>
      warning({
        code: "unused-key",
        message: `${pathLabel(first.path)} is not used${count > 1 ? `, here or in ${count - 1} more` : ""}.`,
        help: `${reason} You can remove it.`,
        span: first.keySpan,
      }),
    );
    return [...this.notes, ...unused];
  }
}
