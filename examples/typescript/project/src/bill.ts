import { fairSplit } from "fair-split";
import { type Rate, taxOn } from "./tax.js";

export class Bill {
  total = 0n;
  readonly #items = new Set<string>();

  get items(): string[] {
    return [...this.#items];
  }

  add(item: string, cents: number, rate: Rate): void {
    const price = BigInt(cents);
    this.total += price + taxOn(price, rate);
    this.#items.add(item);
  }

  split(guests: string[]): Map<string, bigint> {
    const shares = fairSplit(this.total, guests.length);
    return new Map(guests.map((guest, index) => [guest, shares[index]]));
  }
}
