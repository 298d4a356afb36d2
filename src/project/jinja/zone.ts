/** Time zones, as pytz has them. */
import { dateOf, day, fromFields, type Offset, offsetIn, offsetText } from "./calendar.js";
import { type Behaviour, HostObject, TemplateFault } from "./values.js";

/** Each knows the abbreviations of its own part of the world. */
const locales = ["en-US", "en-GB", "en-IN", "en-AU", "en-NZ", "en-ZA", "ja-JP"];

/** Making one takes far longer than using it. */
const formats = new Map<string, Intl.DateTimeFormat>();

function written(timeZone: string, instant: bigint, timeZoneName: "short" | "longOffset", locale = "en-US"): string {
  const key = `${timeZone} ${timeZoneName} ${locale}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, { timeZone, timeZoneName });
  formats.set(key, format);
  return format.formatToParts(dateOf(instant)).find(({ type }) => type === "timeZoneName")?.value ?? "";
}

/** A zone by its IANA name, or a fixed offset in microseconds. */
export type ZoneId = string | bigint;

export function offsetAt(id: ZoneId, instant: bigint): Offset {
  if (id === "UTC") return { micros: 0n, label: id };
  if (typeof id === "bigint") return { micros: id, label: `UTC${offsetText({ micros: id, label: "" }, ":")}` };
  const micros = offsetIn(written(id, instant, "longOffset"));
  return {
    micros,
    get label() {
      const known = locales.find((locale) => /^[A-Z]+$/.test(written(id, instant, "short", locale)));
      return known ? written(id, instant, "short", known) : offsetText({ micros, label: "" }, "").replace(/00$/, "");
    },
  };
}

/** A time that comes twice, or not at all, counts as standard time unless `isSummer`. */
export function offsetOnClock(id: ZoneId, wall: bigint, isSummer: boolean): Offset {
  const near = [wall - day, wall + day]
    .map((instant) => offsetAt(id, instant))
    .sort((a, b) => Number(a.micros - b.micros));
  const fitting = near.filter(({ micros }) => offsetAt(id, wall - micros).micros === micros);
  return (fitting.length > 0 ? fitting : near).at(isSummer ? -1 : 0) ?? offsetAt(id, wall);
}

/** What pytz gives a time that is handed a zone and not localized: the zone's first offset, its local mean time. */
export function firstOffset(id: ZoneId): Offset {
  const offset = offsetAt(id, fromFields([1800]));
  if (typeof id === "bigint" || id === "UTC" || /^Etc|^GMT/.test(id)) return offset;
  const [, seconds = 0] = /:\d\d:(\d\d)/.exec(written(id, fromFields([1800]), "longOffset")) ?? [];
  const rounding = Number(seconds) < 30 ? 0n : offset.micros < 0n ? -60_000_000n : 60_000_000n;
  return { micros: offset.micros + rounding, label: "LMT" };
}

/** By how much the clocks are ahead of the zone's winter time. */
export function summerTime(id: ZoneId, instant: bigint, { micros }: Offset): bigint {
  const year = dateOf(instant).getUTCFullYear();
  const [january = 0n, july = 0n] = [1, 7].map((month) => offsetAt(id, fromFields([year, month])).micros);
  return micros - BigInt(Math.min(Number(january), Number(july)));
}

export class Zone extends HostObject {
  constructor(
    readonly id: ZoneId,
    attribute: Behaviour["attribute"],
  ) {
    const name = typeof id === "string" ? id : offsetAt(id, 0n).label;
    super({ type: "timezone", key: name, text: () => name, repr: () => `<${name}>`, attribute });
    try {
      offsetAt(id, 0n);
    } catch {
      throw new TemplateFault(`There is no time zone named ${name}.`, "Use an IANA name, such as Europe/Paris.");
    }
  }
}
