// Adds up vitest's JSON reports.
import { readFileSync } from "node:fs";

const reports = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const total = (count) => reports.reduce((sum, report) => sum + count(report), 0);

// A file that fails to load, or fails in a hook, has no failed test of its own.
const brokenFiles = ({ testResults }) =>
  testResults.filter(
    ({ status, assertionResults }) => status === "failed" && assertionResults.every((test) => test.status !== "failed"),
  ).length;

const passed = total((report) => report.numPassedTests);
const failed = total((report) => report.numFailedTests + brokenFiles(report));
console.log(`${passed} passed, ${failed} failed`);
