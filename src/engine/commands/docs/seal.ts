/** Each generated file carries a digest of its path and text. An edit or a copy breaks it, and makes the file the user's. */
import { posix } from "node:path";
import { digest } from "../../../core/fingerprint.js";

/** Every format puts this in its file, before any text of the project. */
export const SIGNATURE = "Written by ingot docs generate.";

export const sealed = (path: string, text: string): string =>
  text.replace(SIGNATURE, `${SIGNATURE} Seal ${digest([path, text.replaceAll("\r\n", "\n")])}.`);

function isOldCatalog(text: string): boolean {
  const keys = [...text.matchAll(/^ {2}"(\w+)": /gm)].map(([, key]) => key);
  return keys.join() === "project,execution_order,models,seeds,sources";
}

/** A generated page ends in a table, a list, a listing, or the reason why there is no listing. */
const lastBlock = /\n(?:\| .* \||- .*|`{3,}|# .*|### .*\n\n.*)\n$/;

/** A page's title is its file's name, but for the signs that a file's name cannot have. */
function isOldPage(path: string, text: string): boolean {
  const stem = posix.basename(path, ".md");
  const [signature, , title = ""] = text.split("\n", 3);
  const isNamedSo = path === "index.md" || title === `# \`${stem}\`` || /-[\da-f]{16}$/.test(stem);
  return signature === `<!-- ${SIGNATURE} -->` && isNamedSo && lastBlock.test(text);
}

const isOldSite = (text: string): boolean =>
  text.startsWith("<!doctype html>\n<html") &&
  text.includes('writes the same as markdown.</noscript>\n<script id="site"') &&
  text.endsWith("</script>\n</body>\n</html>\n");

/** Files from before there were seals are known by their form. */
export function isGenerated(path: string, found: string): boolean {
  // Git may have changed the line ends.
  const text = found.replaceAll("\r\n", "\n");
  if (sealed(path, text.replace(/ Seal [\da-f]{16}\./, "")) === text && text.includes(SIGNATURE)) return true;
  return path === "catalog.json" ? isOldCatalog(text) : path === "index.html" ? isOldSite(text) : isOldPage(path, text);
}
