// churns.js: holds a quarter of a 64 MiB heap, and for two seconds replaces it with things of all sizes.
const window = new Array(64);
const until = Date.now() + 2000;

for (let turn = 0; Date.now() < until; turn++)
  window[turn % 64] = turn & 64 ? new Array(32768).fill(turn) : Array.from({ length: 6000 }, (_, i) => ({ i, turn }));
