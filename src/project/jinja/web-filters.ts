/** Jinja's filters for HTML, URLs and prose. */
import { fixed } from "./format.js";
import { type Callable, fn, isAbsent, isIterable, iterate, numberArgument, str, truthy, type Value } from "./values.js";

const entities: Readonly<Record<string, string>> = {
  ...{ "&": "&amp;", "<": "&lt;", ">": "&gt;" },
  ...{ '"': "&#34;", "'": "&#39;" },
};
const escaped = (value: Value | undefined): string => str(value).replace(/[&<>"']/g, (sign) => entities[sign] ?? sign);
const named: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

const urlText = (value: Value | undefined): string =>
  encodeURIComponent(str(value)).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

function urlencode(value: Value = null): string {
  if (typeof value === "string" || !isIterable(value)) return urlText(value).replaceAll("%2F", "/");
  const pairs = value instanceof Map ? [...value] : iterate(value).map(iterate);
  return pairs.map((pair) => pair.map(urlText).join("=").replaceAll("%20", "+")).join("&");
}

function fileSize(value: Value | undefined, binary: Value | undefined): string {
  const [bytes, base] = [Number(str(value)), truthy(binary) ? 1024 : 1000];
  if (bytes < base) return bytes === 1 ? "1 Byte" : `${Math.trunc(bytes)} Bytes`;
  const power = [1, 2, 3, 4, 5, 6, 7].find((each) => bytes < base ** (each + 1)) ?? 8;
  const unit = base === 1024 ? `${"KMGTPEZY"[power - 1]}iB` : `${"kMGTPEZY"[power - 1]}B`;
  return `${fixed(bytes / base ** power, 1)} ${unit}`;
}

function wrapped(paragraph: string, width: number, breaksWords: boolean, breaksAtHyphens: boolean): string[] {
  const chunks = paragraph.split(breaksAtHyphens ? /(\s+)|(?<=\p{L}{2}-)(?=\p{L}{2})/u : /(\s+)/).filter(Boolean);
  const lines: string[] = [];
  while (chunks.length > 0) {
    if (lines.length > 0 && !chunks[0]?.trim()) chunks.shift();
    let line = "";
    while (chunks[0] !== undefined && line.length + chunks[0].length <= width) line += chunks.shift();
    const [long = ""] = chunks;
    if (long.length > width && breaksWords) {
      chunks[0] = long.slice(width - line.length);
      line += long.slice(0, width - line.length);
    } else if (long.length > width && !line) line += chunks.shift();
    if (line.trimEnd()) lines.push(line.trimEnd());
  }
  return lines;
}

export const webFilters: Readonly<Record<string, Callable>> = {
  e: fn([""], escaped),
  escape: fn([""], escaped),
  forceescape: fn([""], escaped),
  urlencode: fn([""], urlencode),
  filesizeformat: fn(["", "binary"], fileSize),
  striptags: fn([""], (value) =>
    str(value)
      .replace(/<!--.*?-->|<[^>]*>/gs, "")
      .replace(/\s+/g, " ")
      .trim()
      .replace(
        /&(?:#(\d{1,6})|(amp|lt|gt|quot|apos|nbsp));/g,
        (_, code, name) => named[name] ?? String.fromCodePoint(+code),
      ),
  ),
  xmlattr: fn(["", "autospace"], (value, autospace = true) => {
    const given = [...(value instanceof Map ? value : [])].filter(([, item]) => !isAbsent(item));
    const text = given.map(([key, item]) => ` ${escaped(key)}="${escaped(item)}"`).join("");
    return truthy(autospace) ? text : text.slice(1);
  }),
  wordwrap: fn(
    ["", "width", "break_long_words", "wrapstring", "break_on_hyphens"],
    (value, width, breaksWords = true, glue, hyphens = true) =>
      str(value)
        .replace(/\n$/, "")
        .split("\n")
        .map((each) => wrapped(each, Math.max(1, numberArgument(width, 79)), truthy(breaksWords), truthy(hyphens)))
        .map((lines) => lines.join(str(glue ?? "\n")))
        .join(str(glue ?? "\n")),
  ),
};
