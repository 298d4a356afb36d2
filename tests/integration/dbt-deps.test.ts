/** `deps`, against repositories and a package hub on this machine. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ingot, ingotOk, ingotWith, tempProject, writeFiles } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";
import { gitRepository } from "../support/git-package.js";

const kit = (name: string, says: string, folder = "") => ({
  [`${folder}dbt_project.yml`]: `name: ${name}`,
  [`${folder}macros/m.sql`]: `{% macro says() %}${says}{% endmacro %}`,
});
const said = async (dir, ...names) =>
  (await ingotOk(dir, "compile", "--inline", names.map((name) => `{{ ${name}.says() }}`).join(" "))).stdout.trim();
const installed = (dir) => readdirSync(join(dir, "dbt_packages"));
const lockOf = (dir) => readFileSync(join(dir, "package-lock.yml"), "utf8");

test("installs local and git packages and theirs, and holds them to the lock file", async () => {
  const [inner, outer] = [gitRepository(), gitRepository()];
  const first = inner.commit(kit("inner", "i1", "sub/"));
  inner.commit(kit("inner", "i2", "sub/"));
  const needs = `packages: [{git: "${inner.url}", revision: "${first.slice(0, 10)}", subdirectory: sub}]`;
  outer.commit({ ...kit("outer", "o1"), "packages.yml": needs });
  const dir = dbtProject({
    ...kit("near", "n", "vendor/near/"),
    "packages.yml": `packages: [{local: vendor/near}, {git: "${outer.url}", revision: main}]`,
  });
  expect((await ingot(dir, "run")).stderr).toContain("ingot deps");
  expect((await ingotOk(dir, "deps")).stderr).toContain("unpinned-package");
  expect(await said(dir, "near", "outer", "inner")).toBe("n o1 i1");
  expect(lockOf(dir)).toContain(first);

  outer.commit({ ...kit("outer", "o2"), "packages.yml": "packages: []" });
  await ingotOk(dir, "deps");
  expect(await said(dir, "outer")).toBe("o1");
  writeFiles(dir, kit("mine", "m", "dbt_packages/mine/"));
  expect((await ingotOk(dir, "deps", "--upgrade")).stderr).toContain("undeclared-package");
  expect([await said(dir, "outer"), installed(dir)]).toEqual(["o2", ["mine", "near", "outer"]]);
  expect(existsSync(join(dir, "vendor/near/dbt_project.yml"))).toBe(true);
});

test("a package that cannot be fetched changes nothing, and a credential in an address stays out of sight", async () => {
  const repository = gitRepository();
  repository.commit(kit("far", "1", ""), "v1");
  const declare = (revision) => ({
    "packages.yml": `packages: [{git: "{{ env_var('DBT_ENV_SECRET_URL') }}", revision: ${revision}}]`,
  });
  const dir = dbtProject(declare("v1"));
  const deps = (url) => ingotWith({ env: { DBT_ENV_SECRET_URL: url } }, dir, "deps");
  expect((await deps(repository.url)).code).toBe(0);
  const lock = lockOf(dir);
  expect(lock).not.toContain(repository.url);
  writeFiles(dir, declare("v2"));
  const failed = await deps(`${repository.url}/s3cr3t-Zq81xv`);
  expect([failed.code, failed.stderr.includes("Zq81"), lockOf(dir), installed(dir)]).toEqual([1, false, lock, ["far"]]);
});

test("takes the newest release of a hub package that the project and its packages admit", async () => {
  const releases = {
    "acme/top": { "1.0.0": "packages: [{package: acme/base, version: '<1.10.0'}]" },
    "acme/base": { "1.2.0": "", "1.9.0": "", "1.9.5-rc1": "", "1.10.0": "" },
  };
  const server = createServer(({ url = "", headers }, response) => {
    const [, listed, name = "", version = ""] = /^\/(?:api\/v1\/(.+)\.json|(.+)@(.+))$/.exec(url) ?? [];
    if (!releases[listed ?? name]) return void response.writeHead(404).end();
    if (listed) {
      const tarball = (each) => ({ downloads: { tarball: `http://${headers.host}/${listed}@${each}` } });
      const versions = Object.fromEntries(Object.keys(releases[listed]).map((each) => [each, tarball(each)]));
      return void response.end(JSON.stringify({ versions }));
    }
    const files = { ...kit(name.slice("acme/".length), version, "p/"), "p/packages.yml": releases[name][version] };
    response.end(execFileSync("tar", ["-czf", "-", "p"], { cwd: tempProject(files) }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const env = { DBT_PACKAGE_HUB_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const dir = dbtProject({
    "packages.yml":
      "packages: [{package: acme/base, version: ['>=1.0.0', '<2.0.0']}, {package: acme/top, version: 1.0.0}]",
  });
  expect((await ingotWith({ env }, dir, "deps")).stderr).toBe("");
  expect(await said(dir, "top", "base")).toBe("1.0.0 1.9.0");
  writeFiles(dir, { "packages.yml": "packages: [{package: acme/gone, version: 1.0.0}]" });
  expect((await ingotWith({ env }, dir, "deps")).stderr).toMatch(/acme\/gone.*404/);
});
