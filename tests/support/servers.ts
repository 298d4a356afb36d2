/** One SeaweedFS and one PostgreSQL for the whole test run, and the Python that reads Delta tables without ingot. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { awsEnvironment, startPostgres, startS3 } from "../../scripts/servers.mjs";

const run = promisify(execFile);
const home = join(homedir(), ".cache", "ingot", "deltalake-venv");
export const deltaPython = join(home, "bin", "python");

async function installPython() {
  if (!existsSync(deltaPython)) await run("python3", ["-m", "venv", home]);
  await run(deltaPython, ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "deltalake==1.7.0"]);
}

export async function setup() {
  await installPython();
  const s3 = await startS3();
  const postgres = await startPostgres().catch((error) => s3.stop().then(() => Promise.reject(error)));
  for (const name of Object.keys(process.env).filter((each) => /^(AWS_|PG)/.test(each))) delete process.env[name];
  Object.assign(process.env, awsEnvironment(s3.endpoint), {
    INGOT_TEST_S3: s3.endpoint,
    INGOT_TEST_POSTGRES: postgres.url,
  });
  return async () => void (await Promise.all([s3.stop(), postgres.stop()]));
}
