/** The ages of sources, for `freshness` and `status`. */
import { formatInterval, SECOND_MICROS } from "../../core/interval.js";
import { formatInstant } from "../../core/time.js";
import type { FreshnessResult } from "../../engine/commands/freshness.js";
import { renderTable } from "./table.js";

const secondsOf = ({ loadedAt, measuredAt }: FreshnessResult): number | null =>
  loadedAt === undefined ? null : Math.round((measuredAt - loadedAt) / 1000);

const newestOf = ({ loadedAt }: FreshnessResult): string | null =>
  loadedAt === undefined ? null : formatInstant(loadedAt);

/** Its two largest units: `1 day 6 hours`. */
function ageText(seconds: number | null): string {
  if (seconds === null) return "";
  const length = formatInterval({ months: 0, micros: Math.max(1, Math.abs(seconds)) * SECOND_MICROS });
  return `${seconds < 0 ? "in " : ""}${length.split(" ").slice(0, 4).join(" ")}`;
}

export const ageJson = (source: FreshnessResult): object => ({
  name: source.name,
  status: source.status,
  loaded_at: newestOf(source),
  age_seconds: secondsOf(source),
  warn_after_seconds: source.warnAfter?.seconds ?? null,
  error_after_seconds: source.errorAfter?.seconds ?? null,
});

export const renderAges = (sources: readonly FreshnessResult[]): string =>
  renderTable(
    ["source", "status", "newest row (UTC)", "age", "warn after", "error after"],
    sources.map((each) => [
      ...[each.name, each.status, newestOf(each) ?? "", ageText(secondsOf(each))],
      ...[each.warnAfter?.text ?? "", each.errorAfter?.text ?? ""],
    ]),
  );
