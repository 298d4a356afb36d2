/** The bytes in a size as Spark's settings and messages spell it, such as `4m` or `1024.0 KiB`. */
export function bytesOf(size = ""): number | undefined {
  const [, number, unit = ""] = /^([\d.]+) ?(?:([kmgt])i?)?b?$/.exec(size.trim().toLowerCase()) ?? [];
  return number === undefined ? undefined : Number(number) * 1024 ** (unit ? "kmgt".indexOf(unit) + 1 : 0);
}
