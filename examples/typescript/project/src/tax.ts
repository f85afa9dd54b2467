export enum Rate {
  Standard = "standard",
  Reduced = "reduced",
  Exempt = "exempt",
}

const PERCENT = { [Rate.Standard]: 19n, [Rate.Reduced]: 7n, [Rate.Exempt]: 0n };

/** Rounds to the nearest cent, and half a cent up. */
export function taxOn(cents: bigint, rate: Rate): bigint {
  if (cents < 0n) throw new RangeError("a price cannot be negative");
  return (cents * PERCENT[rate] + 50n) / 100n;
}
