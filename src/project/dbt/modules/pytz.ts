/** Python's `pytz`. */
import { fn, HostObject, numberArgument, own, str, TemplateFault, utc, type Value, zoneOf } from "../../jinja/index.js";

function isZone(name: Value): boolean {
  try {
    return zoneOf(str(name)) !== undefined;
  } catch (error) {
    if (error instanceof TemplateFault) return false;
    throw error;
  }
}

/** Intl lists one name for each zone, and knows the others too. */
const zones = new HostObject({
  type: "list",
  has: isZone,
  items: () => [...Intl.supportedValuesOf("timeZone"), "UTC"],
});

const members: Readonly<Record<string, Value>> = {
  utc,
  UTC: utc,
  timezone: fn(["zone"], (name) => (str(name).toUpperCase() === "UTC" ? utc : zoneOf(str(name)))),
  FixedOffset: fn(["offset"], (minutes) =>
    minutes === 0n ? utc : zoneOf(BigInt(numberArgument(minutes)) * 60_000_000n),
  ),
  ...{ all_timezones: zones, all_timezones_set: zones, common_timezones: zones, common_timezones_set: zones },
};

export const pytzModule = new HostObject({
  type: "module",
  attribute(name) {
    if (!name.startsWith("country_")) return own(members, name);
    throw new TemplateFault(
      `ingot does not support pytz.${name}.`,
      "Keep that table in a seed.",
      "unsupported-feature",
    );
  },
});
