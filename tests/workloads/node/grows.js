// grows.js objects|arrays [MIB]: keeps all that it makes, in one hot loop, until it dies or holds that much.
const { isMainThread, workerData } = require('worker_threads');

const [kind, mib = Infinity] = isMainThread ? process.argv.slice(2) : workerData;
let kept = null;

function link(i) {
  const twice = i * 2;
  return { next: kept, twice, i }; // @link
}

function row(i) {
  const size = 40 + (i & 1);
  return new Array(size); // @row
}

const makers = {
  objects(i) {
    const odd = i & 1;
    kept = link(i + odd); // @objects
  },
  arrays(i) {
    const cells = row(i); // @arrays
    cells[0] = kept;
    kept = cells;
  },
};

function fill(make, count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum = (sum + i) & 0xffff;
    make(i); // @fill
    sum ^= 5;
  }
  return sum;
}

setTimeout(function start() {
  fill(makers[kind], (mib * 2 ** 20) / (kind === 'objects' ? 48 : 368)); // @start
}, 100);
