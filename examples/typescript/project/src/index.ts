export { Bill } from "./bill.js";
export { Rate, taxOn } from "./tax.js";
