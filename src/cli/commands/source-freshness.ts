export { command } from "./freshness.js";
