import { formatWindow, type Window } from "./time.js";

const SHOWN_WINDOWS = 4;

export const windowsText = (windows: readonly Window[]): string =>
  windows.slice(0, SHOWN_WINDOWS).map(formatWindow).join(" ") +
  (windows.length > SHOWN_WINDOWS ? ` and ${windows.length - SHOWN_WINDOWS} more` : "");
