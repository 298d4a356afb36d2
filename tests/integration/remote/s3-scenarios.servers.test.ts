import { newPrefix } from "../../support/s3.js";
import { scenariosOnLake } from "../../support/scenarios.js";

scenariosOnLake(newPrefix);
