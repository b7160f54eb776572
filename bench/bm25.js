const singular = (word) => word.replace(/ies$/, 'y').replace(/(?<=..[^s])s$/, '');
const tokensOf = (text) =>
  text
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? [];

const wordsOf = (text) => tokensOf(text).map(singular);

/** Plain BM25 over words in the singular, with k1 = 1.2 and b = 0.75. Takes `[id, text]` pairs, and gives a function from a text to the best ids. */
export function bm25(documents) {
  const all = documents.map(([id, text]) => ({ id, words: wordsOf(text) }));
  const usual = all.reduce((sum, { words }) => sum + words.length, 0) / all.length;
  const holders = new Map();
  for (const { words } of all) for (const word of new Set(words)) holders.set(word, (holders.get(word) ?? 0) + 1);
  const rarity = (word) => Math.log(1 + (all.length - holders.get(word) + 0.5) / (holders.get(word) + 0.5));
  return (text, most) => {
    const asked = wordsOf(text).filter((word) => holders.has(word));
    const scored = all.map(({ id, words }) => {
      const gains = asked.map((word) => {
        const times = words.filter((one) => one === word).length;
        return (rarity(word) * times * 2.2) / (times + 1.2 * (0.25 + (0.75 * words.length) / usual));
      });
      return { id, score: gains.reduce((sum, gain) => sum + gain, 0) };
    });
    return scored
      .sort((a, b) => b.score - a.score)
      .slice(0, most)
      .map(({ id }) => id);
  };
}
