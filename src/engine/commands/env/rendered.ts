/** Whether another tool's table was built from the SQL that its template gives now. Nothing is written. */

import { annotationsDigest, rendering, renderingOf } from "../../../core/maintain/templates/record.js";
import type { Model } from "../../../core/model/project.js";
import { Rehearsal } from "../../execute/rehearsal.js";
import { templatesOn } from "../../execute/templates.js";
import type { Session } from "../../state/session.js";

/** The template is rendered for the occasion of its last run, so an incremental model is held against its own branch. */
export async function isAsRendered({ ws, backend, store }: Session, model: Model): Promise<boolean> {
  const stored = await renderingOf(store, model.table);
  if (stored?.annotations !== annotationsDigest(model)) return false;
  const rehearsal = new Rehearsal(ws, backend, false);
  try {
    const rendered = await templatesOn(ws, rehearsal.connect()).render(model, stored.occasion);
    return rendering(ws.project, model, rendered, stored.occasion).version === stored.version;
  } finally {
    await rehearsal.close();
  }
}
