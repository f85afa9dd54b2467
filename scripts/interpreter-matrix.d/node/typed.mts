export { area } from "./typed.ts";
