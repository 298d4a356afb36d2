/** How far the ranges that Delta logs for a file's times can be relied on, whoever wrote it. */
import type { Instant } from "../../core/time.js";

/** A range is cut to milliseconds, and some writers cut its zone's offset to minutes. */
export const SPARE_MILLISECONDS = 61_000;

/** Writers disagree on the calendar and the zones of earlier times, and on how to spell later ones. */
export const isOrdinaryTime = (instant: Instant): boolean =>
  instant >= Date.UTC(1900, 0) && instant < Date.UTC(9999, 0);
