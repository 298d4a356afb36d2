// Runs a project's *.model.js files for ingot. Arguments: the request's file and the answer's file, both JSON.
import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";

const [requestFile, answerFile] = process.argv.slice(2);
const { files, models } = JSON.parse(readFileSync(requestFile, "utf8"));

async function generate(name, definition) {
  const searches = [];
  const findModels = ({ tag = null, directory = null } = {}) => {
    searches.push({ tag, directory });
    return structuredClone(
      models.filter(
        (model) => (tag === null || model.tags.includes(tag)) && [null, model.directory].includes(directory),
      ),
    );
  };
  const sql = typeof definition === "function" ? await definition({ findModels }) : definition;
  if (typeof sql !== "string") throw new TypeError(`${name} must be SQL text, or a function that returns it`);
  return { name, searches, sql };
}

/** A default export is the model named after the file, or else an object of models by name. */
function definitionsOf(file, { default: main, "module.exports": _, ...named }) {
  if (typeof main === "object") return { ...named, ...main };
  return main === undefined ? named : { ...named, [basename(file).replace(/\.model\.\w+$/i, "")]: main };
}

const reports = [];
for (const file of files) {
  const path = realpathSync(file);
  const { href } = pathToFileURL(path);
  const lines = readFileSync(path, "utf8").split("\n");
  let line = 1;
  try {
    for (const [name, definition] of Object.entries(definitionsOf(file, await import(href)))) {
      line = lines.findIndex((text) => text.startsWith("export") && text.includes(name)) + 1 || 1;
      reports.push({ file, line, ...(await generate(name, definition)) });
    }
  } catch (error) {
    // The stack of a module's syntax error has no line in it.
    const checked = error instanceof SyntaxError ? spawnSync(process.execPath, ["--check", path]).stderr : "";
    const [, place] = `${checked}${error?.stack}`.replaceAll(href, path).split(`${path}:`);
    reports.push({ file, line: Number.parseInt(place, 10) || line, error: String(error) });
  }
}
writeFileSync(answerFile, JSON.stringify(reports));
// The user's code may have left a timer or a connection open.
process.exit(0);
