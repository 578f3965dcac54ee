// Fills and drops maps, so that the heap grows and the collector works.
let total = 0;
for (let round = 0; round < 12; round++) {
  const index = new Map();
  for (let i = 0; i < 400_000; i++) {
    const key = `key${i % 50_000}`;
    if (!index.has(key)) index.set(key, []);
    index.get(key).push({ i });
  }
  total += index.size;
}
console.log(total);
