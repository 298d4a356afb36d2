/** Jinja for every project format. */
export { datetimeModule, duration, moment, parseMoment, strftime, timeStamps, utc, Zone } from "./datetime.js";
export { Decimal, decimalOf } from "./decimal.js";
export { call, type Environment } from "./evaluate.js";
export { braceFormat, jsonText, percentFormat } from "./format.js";
export { spliced } from "./parts.js";
export { currentTag, macroOf, renderSpan, renderTemplate, renderValue } from "./render.js";
export { type Wait, withReplay } from "./replay.js";
export { setOf } from "./sets.js";
export { blockName, type ParsedTemplate, parseTemplate, type Statement } from "./syntax.js";
export * from "./values.js";
