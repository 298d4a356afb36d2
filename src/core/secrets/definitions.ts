/** A target keeps the text of a view or a function, so that must hold no secret. */

import type { Diagnostic } from "../diagnostic.js";
import { failure, type IngotError } from "../diagnostic.js";
import type { Model } from "../model/project.js";

export const storedAsTable = ({ name, span }: Model): Diagnostic => ({
  code: "secret-in-view",
  model: name,
  span,
  message: `${name} is stored as a table: as a view, its definition would show a secret to all who can read the target.`,
  help: "Its rows change only when it is run. To keep a view, use the secret in a table that the view reads.",
});

export const secretInFunction = ({ name, span }: Model): IngotError =>
  failure({
    code: "secret-in-function",
    span,
    message: `The definition of the table function ${name} would show a secret to all who can read the target.`,
    help: "Make the secret one of its parameters, or use it in a table that the function reads.",
  });
