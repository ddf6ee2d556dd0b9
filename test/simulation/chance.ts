/** All of a simulation's randomness, from one seed (SplitMix32). */
export function chanceFrom(seed) {
  let state = Math.imul(seed, 0x2c1b3c6d) ^ 0x297a2d39;
  function bits() {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (mixed ^ (mixed >>> 15)) >>> 0;
  }
  const random = () => bits() / 2 ** 32;
  const below = (limit) => Math.floor(random() * limit);
  const hex = () => bits().toString(16).padStart(8, "0");
  return {
    random,
    below,
    uuid: () => `${hex()}-${hex()}`,
    oneIn: (times) => below(times) === 0,
    pick: (items) => items[below(items.length)],
    /** A key of `weights`, in proportion to its value. */
    weighted(weights) {
      const entries = Object.entries(weights);
      let left = random() * entries.reduce((sum, [, weight]) => sum + weight, 0);
      for (const [key, weight] of entries) {
        left -= weight;
        if (left < 0) return key;
      }
    },
    /** An even mix rarely goes deep into anything, so each seed drops some choices and favours others. */
    skew: (weights) =>
      Object.fromEntries(Object.entries(weights).map(([key, weight]) => [key, weight * [0, 1, 1, 4][below(4)]])),
  };
}
