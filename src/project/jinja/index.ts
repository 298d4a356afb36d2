/** Jinja for every project format. */

export { strftime, timeStamps } from "./calendar.js";
export { datetimeModule, duration, moment, parseMoment, utc, zoneOf } from "./datetime.js";
export { Decimal, decimalOf } from "./decimal.js";
export { call, type Environment } from "./evaluate.js";
export { braceFormat, percentFormat } from "./format.js";
export { endless, lazily, longestSequence, OneShot } from "./iterator.js";
export { jsonText, parseJson } from "./json.js";
export { operate } from "./operators.js";
export { spliced } from "./parts.js";
export { currentTag, macroOf, renderSpan, renderTemplate, renderValue } from "./render.js";
export { type Wait, withReplay } from "./replay.js";
export { setOf } from "./sets.js";
export { blockName, type ParsedTemplate, parseTemplate, type Statement } from "./syntax.js";
export * from "./values.js";
