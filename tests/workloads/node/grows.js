// grows.js objects|arrays: keeps all that it makes, in one hot loop, until it dies.
let kept = null;

function link(i) {
  const twice = i * 2;
  return { next: kept, twice, i }; // at link
}

function row(i) {
  const size = 40 + (i & 1);
  return new Array(size); // at row
}

const makers = {
  objects(i) {
    const odd = i & 1;
    kept = link(i + odd); // at objects
  },
  arrays(i) {
    const cells = row(i); // at arrays
    cells[0] = kept;
    kept = cells;
  },
};

function fill(make, count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum = (sum + i) & 0xffff;
    make(i); // at fill
    sum ^= 5;
  }
  return sum;
}

setTimeout(function start() {
  fill(makers[process.argv[2]], 1e9); // at grows
}, 100);
