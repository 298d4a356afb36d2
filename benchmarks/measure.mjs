import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const repoRoot = fileURLToPath(new URL("..", import.meta.url));
export const workRoot = join(repoRoot, "benchmarks", ".work");
export const ingot = [process.execPath, join(repoRoot, "dist", "ingot.cjs")];

const env = {
  ...process.env,
  DO_NOT_TRACK: "1",
  DBT_SEND_ANONYMOUS_USAGE_STATS: "false",
  SQLMESH__DISABLE_ANONYMIZED_ANALYTICS: "true",
  TZ: "UTC",
};

export function execute([program, ...args], cwd = repoRoot) {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd,
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${[program, ...args].join(" ")} failed in ${cwd}\n${error ?? stdout + stderr}`);
  return stdout;
}

/** The whole process, through GNU time. `read` is given its stdout. */
export function timed(command, cwd, read = () => {}) {
  const report = join(workRoot, `time-${process.pid}`);
  const started = performance.now();
  const stdout = execute(["time", "--format=%M %U %S", `--output=${report}`, ...command], cwd);
  const seconds = (performance.now() - started) / 1000;
  read(stdout);
  const [kilobytes, user, system] = readFileSync(report, "utf8").split(" ").map(Number);
  return { seconds, cpu: user + system, megabytes: kilobytes / 1024 };
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/**
 * Each contender is a function that gives `{ scenario: measurement }`. They take turns, so that a slow spell of the
 * machine falls on all alike. Gives the medians, as `result[contender][scenario]`.
 */
export async function interleaved(contenders, runs) {
  const rounds = [];
  for (let round = 1; round <= runs; round++) {
    const results = {};
    for (const [name, contend] of Object.entries(contenders)) {
      console.error(`  run ${round} of ${runs}: ${name}`);
      results[name] = await contend();
    }
    rounds.push(results);
  }
  const medians = (all) =>
    typeof all[0] === "number"
      ? median(all)
      : Object.fromEntries(Object.keys(all[0]).map((key) => [key, medians(all.map((each) => each[key]))]));
  return medians(rounds);
}

/** An emptied folder under the work folder, with these files. */
export function folderWith(name, files = {}) {
  const folder = join(workRoot, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

export const cell = ({ seconds, megabytes }) => `${seconds.toFixed(2)} s, ${Math.round(megabytes)} MB`;
export const ratio = (a, b) => `${(a.seconds / b.seconds).toFixed(2)}x`;

/** As Markdown. */
export function printTable(header, rows) {
  const lines = [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`);
  console.log(`\n${lines.join("\n")}\n`);
}
