import { expect, test } from "vitest";
import { types } from "../../core/types.js";
import { coverOf } from "./cover.js";

function cover(min: string, max: string) {
  const files = [{ values: [], ranges: [[min, max, "0"] as const] }];
  return coverOf(files, files, { partitions: [], ranges: [{ sql: "at", type: types.TIMESTAMPTZ }] });
}

test("a range covers its rows where the writer has cut the zone's offset to minutes", () => {
  // Monrovia was 44 minutes and 30 seconds behind UTC, so the row is at 12:44:30.
  expect(cover("1970-06-01T12:00:00.000-00:44", "1970-06-01T12:00:00.000-00:44")).toMatch(/12:42:59' AND .*12:45:01'/);
});

test.for(["1899-12-31T00:00:00.000Z", "0099-01-01T00:00:00.000Z", "+10000-01-01T00:00:00.000Z"])(
  "a range that reaches %s rules out nothing",
  (time) => expect(cover(time, "2026-01-01T00:00:00.000Z")).toBeUndefined(),
);
