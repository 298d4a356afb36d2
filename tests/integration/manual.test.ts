/** The manual stays short, and its links lead somewhere. */
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { repoRoot } from "../support/cli.js";

const read = (path: string) => readFileSync(join(repoRoot, path), "utf8");
const prose = (path: string) => read(path).replace(/^```.*?^```/gms, "");
const pages = globSync("docs/*.md", { cwd: repoRoot });

/** As GitHub makes them of headings. */
const anchorsOf = (path: string) =>
  [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("it has at most 27 pages and 3,200 lines, and the README lists each page", () => {
  expect(pages.length).toBeLessThanOrEqual(27);
  expect(pages.map(read).join("").split("\n").length).toBeLessThanOrEqual(3200);
  expect(pages.filter((page) => !read("README.md").includes(`(${page}`))).toEqual([]);
});

test("every link names a file and a heading that exist", () => {
  const links = [...pages, ...globSync(["*.md", "examples/*/README.md"], { cwd: repoRoot })].flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => {
      return { page, target: path ? join(dirname(page), path) : page, anchor };
    }),
  );
  const isDead = ({ target, anchor }) =>
    !existsSync(join(repoRoot, target)) || (anchor && !anchorsOf(target).includes(anchor));
  expect(links.length).toBeGreaterThan(pages.length);
  expect(links.filter(isDead)).toEqual([]);
});
