// Plays random histories: `--runs N` of them from `--seed S`. `--keep` leaves their folders. Other options go to vitest.
// With `--queries`, each is a project of 25 random queries, and one worker plays them all.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const options = {
  runs: { type: "string", default: "100" },
  seed: { type: "string", default: "1" },
  keep: { type: "boolean" },
  queries: { type: "boolean" },
};
const args = process.argv.slice(2);
const { values, tokens } = parseArgs({ args, options, strict: false, tokens: true });
if (!/^[1-9]\d*$/.test(values.runs) || !/^\d+$/.test(values.seed)) {
  console.error("--runs and --seed take whole numbers, and --runs at least 1.");
  process.exit(2);
}

const own = tokens
  .filter(({ name }) => name in options)
  .flatMap(({ index, inlineValue }) => (inlineValue === false ? [index, index + 1] : index));
const halves = values.runs === "1" ? [values.seed % 2 ? "odd" : "even"] : ["even", "odd"];
const files = values.queries ? ["staleness/queries.test"] : halves.map((half) => `histories-${half}`);
const vitest = fileURLToPath(new URL("../node_modules/vitest/vitest.mjs", import.meta.url));
const { status } = spawnSync(
  process.execPath,
  [vitest, "run", "--project", "long", ...files, ...args.filter((_, at) => !own.includes(at))],
  {
    stdio: "inherit",
    env: {
      ...process.env,
      INGOT_HISTORY_RUNS: values.runs,
      INGOT_HISTORY_SEED: values.seed,
      INGOT_HISTORY_KEEP: values.keep ? "1" : "",
    },
  },
);
process.exit(status ?? 1);
