/** Results as the JUnit XML that CI systems read. */
import { locate } from "../../core/diagnostic.js";
import type { AssertionResult } from "../../engine/checks/result.js";
import { evidence } from "./assertions.js";
import { renderDiagnostic } from "./diagnostic.js";
import { printableLines } from "./text.js";

/** XML cannot hold control characters or the two non-characters, even as references. */
const escaped = (text: string): string =>
  printableLines(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

function element(name: string, attributes: Readonly<Record<string, string | number>>, content = ""): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${written.join("")}${content ? `>${content}</${name}>` : "/>"}`;
}

function outcome(result: AssertionResult): string {
  const { status, diagnostics } = result;
  if (status === "passed") return "";
  if (status === "skipped") return element("skipped", {});
  const details = escaped([...diagnostics.map((each) => renderDiagnostic(each)), evidence(result)].join("\n"));
  if (status === "warned") return element("system-out", {}, details);
  const { message = "", code = "" } = diagnostics[0] ?? {};
  return element(status === "failed" ? "failure" : "error", { message, type: code }, details);
}

export function junitReport(project: string, results: readonly AssertionResult[]): string {
  const count = (status: AssertionResult["status"]): number => results.filter((each) => each.status === status).length;
  const cases = results.map((result) => {
    const { name, kind, span, seconds } = result;
    const { file, line } = locate(span);
    const attributes = { name, classname: `${project}.${kind}s`, file, line, time: seconds.toFixed(3) };
    return `    ${element("testcase", attributes, outcome(result))}\n`;
  });
  const time = results.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3);
  const totals = { name: project, tests: results.length, failures: count("failed"), errors: count("error"), time };
  const suite = element("testsuite", { ...totals, skipped: count("skipped") }, `\n${cases.join("")}  `);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", totals, `\n  ${suite}\n`)}\n`;
}
