/** A model's partitions as one line of marks, oldest first. */
import { formatInstant, partitionIndex } from "../../core/time.js";
import type { Freshness, ModelStatus } from "../../engine/commands/status.js";
import { painter, type Style } from "./text.js";

// The shapes differ, so the strip reads without colour too.
const marks: Readonly<Record<Freshness, readonly [string, Style]>> = {
  fresh: ["█", "green"],
  stale: ["▒", "yellow"],
  missing: ["·", "red"],
};

export const legend = (color: boolean): string =>
  Object.entries(marks)
    .map(([name, [mark, style]]) => `${painter(color)(style, mark)} ${name}`)
    .join("  ");

/** Where they do not fit, each mark stands for several partitions and shows the worst of them. A space is a gap. */
export function renderStrip(
  { partitions, grain = "day" }: ModelStatus,
  columns: number,
  color: boolean,
): string | undefined {
  const [first, last] = [partitions[0], partitions.at(-1)];
  if (!first || !last) return undefined;
  const [from, to] = [formatInstant(first.start), formatInstant(last.start)];
  const origin = partitionIndex(first.start, grain);
  const count = partitionIndex(last.start, grain) - origin + 1;
  const perMark = Math.ceil(count / Math.max(10, columns - from.length - to.length - 2));
  const cells = Array.from({ length: Math.ceil(count / perMark) }, () => new Set<Freshness>());
  for (const { start, status } of partitions)
    cells[Math.floor((partitionIndex(start, grain) - origin) / perMark)]?.add(status);
  const strip = cells.map((cell) => {
    const worst = (["stale", "missing", "fresh"] as const).find((status) => cell.has(status));
    return worst ? painter(color)(marks[worst][1], marks[worst][0]) : " ";
  });
  return `${from} ${strip.join("")} ${to}`;
}
