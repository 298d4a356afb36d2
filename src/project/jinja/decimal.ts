/** Python's Decimal, in which a query gives every number that is not whole. */
import { HostObject, own, repr, type Value } from "./values.js";

/** Python's default context. */
const precision = 28;

const size = (value: bigint): bigint => (value < 0n ? -value : value);
const digitsIn = (value: bigint): number => String(size(value)).length;
const tenTo = (power: number): bigint => 10n ** BigInt(power);

function written(digits: bigint, exponent: number): string {
  const [sign, text] = [digits < 0n ? "-" : "", String(size(digits))];
  const adjusted = exponent + text.length - 1;
  if (exponent > 0 || adjusted < -6)
    return `${sign}${text.replace(/^(\d)(?=\d)/, "$1.")}E${adjusted < 0 ? "" : "+"}${adjusted}`;
  const padded = text.padStart(1 - exponent, "0");
  return exponent === 0 ? sign + text : `${sign}${padded.slice(0, exponent)}.${padded.slice(exponent)}`;
}

/** `digits` times ten to the `exponent`. It is ordered as the nearest float is. */
export class Decimal extends HostObject {
  constructor(
    readonly digits: bigint,
    readonly exponent: number,
  ) {
    const text = written(digits, exponent);
    super({ type: "Decimal", key: Number(text), text: () => text, repr: () => `Decimal('${text}')` });
  }

  /** With so many places after the point. An exact half goes to the even digit. */
  rounded(places: number): Decimal {
    const dropped = -places - this.exponent;
    if (dropped <= 0) return new Decimal(this.digits * tenTo(-dropped), -places);
    const unit = tenTo(dropped);
    const [kept, twice] = [size(this.digits) / unit, (size(this.digits) % unit) * 2n];
    const next = twice > unit || (twice === unit && kept % 2n === 1n) ? kept + 1n : kept;
    return new Decimal(this.digits < 0n ? -next : next, -places);
  }

  get whole(): bigint {
    return this.exponent < 0 ? this.digits / tenTo(-this.exponent) : this.digits * tenTo(this.exponent);
  }
}

/** A float stays one if it is infinite or not a number. */
export function decimalOf(given: string | number): Decimal | number {
  const [, whole, fraction = "", power = 0] =
    /^(-?\d+)(?:\.(\d*))?(?:e([-+]?\d+))?$/i.exec(typeof given === "string" ? given : repr(given)) ?? [];
  return whole === undefined ? Number(given) : new Decimal(BigInt(whole + fraction), Number(power) - fraction.length);
}

function fitted(digits: bigint, exponent: number): Decimal {
  const [exact, excess] = [new Decimal(digits, exponent), digitsIn(digits) - precision];
  return excess > 0 ? exact.rounded(-exponent - excess) : exact;
}

function quotient(a: Decimal, b: Decimal): Decimal {
  const shift = precision + digitsIn(b.digits) + 1;
  const scaled = a.digits * tenTo(shift);
  let [digits, exponent] = [scaled / b.digits, a.exponent - b.exponent - shift];
  // A last digit that is not zero keeps a remainder from passing for an exact half.
  if (scaled % b.digits !== 0n) return fitted(digits * 10n + (digits < 0n ? -1n : 1n), exponent - 1);
  for (; digits % 10n === 0n && exponent < a.exponent - b.exponent; exponent++) digits /= 10n;
  return fitted(digits, exponent);
}

const aligned =
  (combine: (a: bigint, b: bigint, exponent: number) => Decimal) =>
  (a: Decimal, b: Decimal): Decimal => {
    const exponent = Math.min(a.exponent, b.exponent);
    return combine(a.rounded(-exponent).digits, b.rounded(-exponent).digits, exponent);
  };

const operators: Readonly<Record<string, (a: Decimal, b: Decimal) => Decimal | undefined>> = {
  "+": aligned((a, b, exponent) => fitted(a + b, exponent)),
  "-": aligned((a, b, exponent) => fitted(a - b, exponent)),
  "*": (a, b) => fitted(a.digits * b.digits, a.exponent + b.exponent),
  "/": quotient,
  "//": aligned((a, b) => new Decimal(a / b, 0)),
  "%": aligned((a, b, exponent) => new Decimal(a % b, exponent)),
  "**": (a, { digits, exponent }) =>
    exponent === 0 && digits >= 0n && digits < 1000n
      ? fitted(a.digits ** digits, a.exponent * Number(digits))
      : undefined,
};

/** Undefined unless one side is a Decimal and the other is one too, or an int. */
export function operateOnDecimals(operator: string, a: Value, b: Value): Decimal | undefined {
  if (!(a instanceof Decimal || b instanceof Decimal)) return undefined;
  const [x, y] = [a, b].map((side) => (typeof side === "bigint" ? new Decimal(side, 0) : side));
  if (!(x instanceof Decimal && y instanceof Decimal)) return undefined;
  return y.digits === 0n && ["/", "//", "%"].includes(operator) ? undefined : own(operators, operator)?.(x, y);
}
