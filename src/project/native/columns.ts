/** What models, sources and seeds all declare: a clock, columns, and tests on them. */
import { withoutPrefix } from "../../core/address.js";
import type { Check, ColumnRule } from "../../core/model/assertions.js";
import type { ProjectNode } from "../../core/model/project.js";
import { didYouMean } from "../../core/suggest.js";
import { codingOf, isUtc } from "../../core/time.js";
import { badSettings } from "../findings.js";
import type { Yaml } from "../yaml.js";
import type { ColumnTest, Timeseries } from "./schemas.js";

/** A node, and the checks that its columns declare. */
export interface Declared<Node extends ProjectNode = ProjectNode> {
  readonly node: Node;
  readonly checks: readonly Check[];
}

function isKnownZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** Only names with a region, since engines disagree on what CST or +02:00 means. UTC is no zone at all. */
function readZone(zone: string | undefined, { span }: Yaml): string | undefined {
  if (zone === undefined || isUtc(zone)) return undefined;
  if (zone.includes("/") && isKnownZone(zone)) return zone;
  const known = Intl.supportedValuesOf("timeZone");
  const city = known.find((each) => each.toLowerCase().endsWith(`/${zone.toLowerCase().replaceAll(" ", "_")}`));
  const help = `${city ? `Did you mean ${city}? ` : didYouMean(zone, known)}Write a region and a city, such as Europe/Oslo.`;
  throw badSettings(span, `${zone} is not the name of a time zone.`, help);
}

/** `placeOf` finds the `timeseries` itself, or one of its keys. */
export function readClock(timeseries: Timeseries, placeOf: (...key: string[]) => Yaml): ProjectNode["clock"] {
  const { partition_column: column, granularity, event_time_column: eventTime, week_start: weekStart } = timeseries;
  if (column === undefined || granularity === undefined) {
    const message = `timeseries has no ${column === undefined ? "partition_column" : "granularity"}.`;
    throw badSettings(placeOf().keySpan, message, "Write timeseries: {partition_column: day, granularity: day}.");
  }
  if (weekStart && granularity !== "week") {
    throw badSettings(placeOf("week_start").keySpan, "week_start needs granularity: week.", "Remove week_start.");
  }
  const grain = weekStart === "sunday" ? "sunday-week" : granularity;
  const coding = codingOf({
    zone: readZone(timeseries.time_zone, placeOf("time_zone")),
    encoding: timeseries.encoding,
  });
  if (coding.encoding === "yyyymmdd" && grain === "hour") {
    throw badSettings(placeOf("encoding").keySpan, "A number such as 20260410 has no hour.", "Write granularity: day.");
  }
  return { column, grain, eventTime, ...coding, span: placeOf("partition_column").span };
}

function ruleOf(test: ColumnTest): ColumnRule {
  if (typeof test === "string") return { kind: test === "unique" ? "unique" : "not-null" };
  if ("accepted_values" in test) return { kind: "accepted-values", values: test.accepted_values, asText: false };
  return { kind: "relationships", to: withoutPrefix(test.relationships.to), field: test.relationships.field };
}

export const columnChecks = (node: string, column: string, tests: readonly ColumnTest[], place: Yaml): Check[] =>
  tests.map(ruleOf).map((rule, index) => ({
    name: `${node}.${column}.${rule.kind.replace("-", "_")}`,
    span: place.at(index).span,
    rule: { kind: "column", node, column, rule },
    severity: "error",
  }));
