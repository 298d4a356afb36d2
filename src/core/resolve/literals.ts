import type { Literal } from "../ir/nodes.js";
import type { Constant } from "../syntax/nodes.js";
import { type SqlType, types } from "../types.js";

const integerTypes = [
  [32, types.INTEGER],
  [64, types.BIGINT],
  [128, types.HUGEINT],
] as const;

/** Nothing for a whole number past HUGEINT. */
function numberType(text: string): SqlType | undefined {
  if (text.toLowerCase().includes("e")) return types.DOUBLE;
  const [whole = "", fraction] = text.replace("-", "").split(".");
  if (fraction === undefined)
    return integerTypes.find(([bits]) => BigInt.asIntN(bits, BigInt(text)) === BigInt(text))?.[1];
  const precision = whole.length + fraction.length;
  return precision > 38 ? types.DOUBLE : { kind: "DECIMAL", precision, scale: fraction.length };
}

export function literalOf({ kind, text, span }: Constant): Literal | undefined {
  const type = kind === "string" ? types.VARCHAR : kind === "boolean" ? types.BOOLEAN : numberType(text);
  return type && { kind: "literal", value: text, type, span };
}
