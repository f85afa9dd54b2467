// Writes primitives as JSON, and reads them back. What JSON cannot say becomes a list whose first item is a tag.
"use strict";

const { PeerGone, expectInMessage } = require("./errors.cjs");

const MAX_SYMBOLS = 500_000;
const SPECIAL_NUMBERS = new Map([
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
  ["-0", -0],
]);

/** @type {Map<string, symbol>} */
const WELL_KNOWN_SYMBOLS = new Map();
for (const name of Object.getOwnPropertyNames(Symbol)) {
  const value = Reflect.get(Symbol, name);
  if (typeof value === "symbol") WELL_KNOWN_SYMBOLS.set(name, value);
}
const NAMES_OF_SYMBOLS = new Map([...WELL_KNOWN_SYMBOLS].map(([name, symbol]) => [symbol, name]));

class Primitives {
  /** @param {import("./heap.cjs").Heap} heap It hands out the IDs of symbols. */
  constructor(heap) {
    this.heap = heap;
    /** @type {Map<symbol, number>} */
    this.idsOfSymbols = new Map();
    /** @type {Map<number, symbol>} */
    this.symbolsById = new Map();
  }

  /**
   * @param {unknown} value
   * @returns {unknown}
   */
  encode(value) {
    switch (typeof value) {
      case "undefined":
        return ["undefined"];
      case "number":
        if (Object.is(value, -0)) return ["number", "-0"];
        return Number.isFinite(value) ? value : ["number", String(value)];
      case "bigint":
        return ["bigint", String(value)];
      case "symbol":
        return this.encodeSymbol(value);
      default:
        return value;
    }
  }

  /**
   * @param {unknown} json
   * @returns {unknown}
   */
  decode(json) {
    if (typeof json !== "object" || json === null) return json;
    expectInMessage(Array.isArray(json));
    const [tag, detail, description] = json;
    if (tag === "undefined") return undefined;
    if (tag === "symbol") return this.symbolFor(detail, description);
    expectInMessage(typeof detail === "string");
    if (tag === "bigint") return BigInt(detail);
    if (tag === "registered symbol") return Symbol.for(detail);
    const value = tag === "number" ? SPECIAL_NUMBERS.get(detail) : WELL_KNOWN_SYMBOLS.get(detail);
    expectInMessage(value !== undefined && (tag === "number" || tag === "well-known symbol"));
    return value;
  }

  /** @param {symbol} symbol */
  encodeSymbol(symbol) {
    if (NAMES_OF_SYMBOLS.has(symbol)) return ["well-known symbol", NAMES_OF_SYMBOLS.get(symbol)];
    if (Symbol.keyFor(symbol) !== undefined) return ["registered symbol", Symbol.keyFor(symbol)];
    if (!this.idsOfSymbols.has(symbol)) this.addSymbol(this.heap.nextId(), symbol);
    return ["symbol", this.idsOfSymbols.get(symbol), symbol.description ?? null];
  }

  /**
   * @param {number} id
   * @param {unknown} description
   */
  symbolFor(id, description) {
    if (!this.symbolsById.has(id)) {
      expectInMessage(Number.isInteger(id) && Math.sign(id) === -this.heap.sign);
      expectInMessage(description === null || typeof description === "string");
      this.addSymbol(id, Symbol(description ?? undefined));
    }
    return this.symbolsById.get(id);
  }

  /**
   * @param {number} id
   * @param {symbol} symbol
   */
  addSymbol(id, symbol) {
    if (this.symbolsById.size >= MAX_SYMBOLS) throw new PeerGone("more than 500,000 symbols have crossed");
    this.idsOfSymbols.set(symbol, id);
    this.symbolsById.set(id, symbol);
  }
}

module.exports = { Primitives };
