// buffers.js: a loop that is warm by the time that it begins to keep buffers, until one is refused.
const turns = 200000;
const kept = new Array(64).fill(null);

function reserve(size) {
  const pages = size >> 12;
  return new ArrayBuffer(pages << 12); // at reserve
}

function hoard() {
  let sum = 0;
  for (let i = 0; ; i++) {
    sum = (sum + i) & 0xffff;
    const size = Math.min(1, Math.floor(i / turns)) << 28;
    kept[i & 63] = reserve(size); // at hoard
    sum ^= 5;
  }
}

setTimeout(function start() {
  hoard(); // at buffers
}, 100);
