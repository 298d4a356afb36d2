/** dbt's version numbers and ranges, as in `require-dbt-version` and packages.yml. */
import { type Span, usageError } from "../../core/diagnostic.js";

const versionPattern = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?-?([\w.-]*)(?:\+.*)?$/;

export const isPrerelease = (version: string): boolean => Boolean(versionPattern.exec(version)?.[4]);

/** A prerelease comes before its release. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [versionPattern.exec(a) ?? [], versionPattern.exec(b) ?? []];
  const byNumber = [1, 2, 3].map((at) => Number(left[at] ?? 0) - Number(right[at] ?? 0)).find(Boolean);
  const [early = "", late = ""] = [left[4], right[4]];
  return byNumber ?? (early && late ? early.localeCompare(late, "en", { numeric: true }) : late.length - early.length);
}

/** `range` holds conditions such as `>=1.0.0`, several to a text if commas part them. All must hold. */
export function satisfies(version: string, range: readonly string[], span: Span): boolean {
  return range
    .flatMap((text) => text.split(","))
    .every((condition) => {
      const [, operator = "=", bound = ""] = /^\s*(>=|<=|>|<|=)?\s*(.*?)\s*$/.exec(condition) ?? [];
      if (!versionPattern.test(bound)) {
        const help = 'Write a version or a range, such as [">=1.0.0", "<2.0.0"].';
        throw usageError({ code: "bad-config", message: `"${condition}" is not a version.`, help, span });
      }
      const order = compareVersions(version, bound);
      return operator.includes(order < 0 ? "<" : order > 0 ? ">" : "=");
    });
}
