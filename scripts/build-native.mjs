// Builds the Delta Lake addon, in a checkout or in an installed package. Arguments, such as --release, go to cargo.
import { spawnSync } from "node:child_process";
import { copyFileSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const crate = fileURLToPath(new URL("../native", import.meta.url));
const addon = process.env.INGOT_DELTA_ADDON || join(crate, "delta.node");
// Outside the package, so that a new checkout or version reuses the compiled dependencies.
const cache = process.env.CARGO_TARGET_DIR || join(homedir(), ".cache", "ingot", "cargo");

const cargo = spawnSync(
  "cargo",
  [
    ...["build", "--locked", "--message-format=json-render-diagnostics"],
    ...["--manifest-path", join(crate, "Cargo.toml"), "--target-dir", cache],
    ...process.argv.slice(2),
  ],
  { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8", maxBuffer: Number.POSITIVE_INFINITY },
);
if (cargo.error) {
  console.error(`Cannot run cargo (${cargo.error.code}). Install Rust and a C compiler: https://rustup.rs`);
  process.exit(1);
}
if (cargo.status !== 0) process.exit(cargo.status ?? 1);

const messages = cargo.stdout.trim().split("\n").map(JSON.parse);
const built = messages.findLast(({ target }) => target?.name === "ingot_delta");
// Overwriting a library in place would crash the processes that have it loaded.
copyFileSync(built.filenames[0], `${addon}.new`);
renameSync(`${addon}.new`, addon);
console.log(`Built ${addon}`);
