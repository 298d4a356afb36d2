import { expect, test } from "vitest";
import { HOUR } from "../core/time.js";
import { gather, MOST_STEPS } from "./fingerprints.js";

test("too many different hours are refused, however they are spread over pieces", () => {
  const clock = { column: "t", grain: "hour" } as const;
  const groups = (hourOf: (index: number) => number) =>
    Array.from({ length: MOST_STEPS + 1 }, (_, index) => ({
      piece: String(index % 2),
      start: hourOf(index) * HOUR,
      fingerprint: { rows: 1, hash: "1" },
    }));
  expect(() =>
    gather(
      groups((index) => index),
      clock,
    ),
  ).toThrow("more than 400000 different hours");
  expect(
    gather(
      groups((index) => index % 10),
      clock,
    ).size,
  ).toBe(2);
});
