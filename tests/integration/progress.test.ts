import { Writable } from "node:stream";
import stringWidth from "string-width";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LiveLines } from "../../src/cli/render/live.js";
import { startProgress } from "../../src/cli/render/progress.js";
import { DAY } from "../../src/core/time.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const chunk = (index: number, count: number, model = "daily") =>
  ({ kind: "chunk", model, index, count, windows: [{ start: index * DAY, end: (index + 1) * DAY }] }) as const;
const finished = (model: string) => ({ kind: "finished", model, status: "ran", summary: "", seconds: 12 }) as const;

/** What stderr gets from a model of 120 chunks that take a tenth of a second each. */
async function stderrOf({ verbose = false, isTTY = false }) {
  let text = "";
  const write = (bytes, _encoding, done) => {
    text += bytes;
    done();
  };
  const stderr = Object.assign(new Writable({ write }), { isTTY, columns: 60, rows: 20 });
  const progress = await startProgress({ stderr, env: { NO_COLOR: "1" } }, { quiet: false, verbose });
  progress.show({ kind: "started", model: "daily" });
  for (let index = 0; index < 120; index++) {
    progress.show(chunk(index, 120));
    vi.advanceTimersByTime(100);
  }
  progress.show(finished("daily"));
  progress.clear();
  return text;
}

test("a log gets a line for the model, and one for a chunk every five seconds", async () => {
  expect((await stderrOf({})).split("\n")).toEqual([
    "        daily  chunk 51/120 [1970-02-20, 1970-02-21)",
    "        daily  chunk 101/120 [1970-04-11, 1970-04-12)",
    "ran     daily  12.00s",
    "",
  ]);
});

test("--verbose logs every chunk", async () => {
  expect((await stderrOf({ verbose: true })).match(/chunk/g)).toHaveLength(120);
});

test("a terminal gets a bar, and no timer is left running", async () => {
  expect(await stderrOf({ isTTY: true })).toMatch(/█+░+ +61\/120.*ran {5}daily {2}12.00s\n$/s);
  expect(vi.getTimerCount()).toBe(0);
});

function halfway(name: string): LiveLines {
  const live = new LiveLines();
  live.track({ kind: "planned", models: ["a", "b", "c", name] }, 0);
  for (const model of ["a", "b", name]) live.track({ kind: "started", model }, 0);
  live.track(finished("a"), 0);
  live.track(chunk(5, 10, name), 0);
  return live;
}

test("a model with several chunks has a bar, and counts in part toward the whole", () => {
  expect(halfway("daily").lines(3000, { columns: 40, rows: 24 })).toEqual([
    "⠋       b  3s",
    "⠋       daily  ███████░░░░░░░░  6/10  3s",
    "37%     ███████░░░░░░░░░░░░  1 of 4 done",
  ]);
});

test.each([1, 10, 30, 80, 200])("the lines fit %i columns and a short screen", (columns) => {
  const live = halfway("日々の売上".repeat(4));
  expect(Math.max(...live.lines(0, { columns, rows: 24 }).map((line) => stringWidth(line)))).toBeLessThanOrEqual(
    columns,
  );
  expect(live.lines(0, { columns, rows: 3 })).toHaveLength(2);
});
