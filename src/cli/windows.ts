/** Times, windows and `A..B` periods as they are typed on the command line. */
import { type IngotError, usageError } from "../core/diagnostic.js";
import { type Instant, isEmpty, parseInstant, type Window } from "../core/time.js";

const badWindow = (message: string, help: string): IngotError => usageError({ code: "bad-window", message, help });

export function readInstant(flag: string, text: string): Instant {
  const instant = parseInstant(text);
  if (instant !== undefined) return instant;
  throw badWindow(
    `${flag} got "${text}", which is not a date or a time in UTC.`,
    'Write a date such as 2026-04-10, or a time such as "2026-04-10 08:00" or 2026-04-10T08:00:00.',
  );
}

/** A flag's name and what was typed after it. */
export interface Bound {
  readonly flag: string;
  readonly text: string | undefined;
}

function between(start: Bound & { readonly text: string }, end: Bound & { readonly text: string }): Window {
  const window = { start: readInstant(start.flag, start.text), end: readInstant(end.flag, end.text) };
  if (!isEmpty(window)) return window;
  const bounds = `The window from "${start.text}" to "${end.text}"`;
  throw window.start === window.end
    ? badWindow(`${bounds} is empty.`, "The end is excluded: for one day, give the next day as the end.")
    : badWindow(`${bounds} ends before it starts.`, "Give the earlier bound first.");
}

/** Both bounds, or neither. */
export function readWindow(start: Bound, end: Bound): Window | undefined {
  if (start.text !== undefined && end.text !== undefined) {
    return between({ ...start, text: start.text }, { ...end, text: end.text });
  }
  if (start.text === undefined && end.text === undefined) return undefined;
  const [given, missing] = start.text === undefined ? [end, start] : [start, end];
  throw badWindow(
    `${given.flag} "${given.text}" was given without ${missing.flag}.`,
    "Give both bounds of the window, or neither.",
  );
}

export function readPeriod(flag: string, text: string): Window {
  const [start, end, ...rest] = text.split("..");
  if (start && end && rest.length === 0) return between({ flag, text: start }, { flag, text: end });
  throw badWindow(
    `${flag} got "${text}", which is not a period.`,
    "Write START..END, such as 2026-04-10..2026-04-11. The end is excluded.",
  );
}
