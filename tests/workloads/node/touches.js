// touches.js [CUE]: fills fresh memory by its own stores, by a builtin and by Node's native code, and is then killed.
const { execFileSync } = require('child_process');
const fs = require('fs');

const MIB = 2 ** 20;

function mark(bytes, page) {
  const value = (page & 7) + 1;
  bytes[page * 4096] = value; // at mark
  return value;
}

function stores(bytes) {
  let sum = 0;
  for (let page = 0; page < bytes.length / 4096; page++)
    sum += mark(bytes, page); // at stores
  return sum;
}

function builtin(bytes) {
  const value = bytes.length % 5 + 1;
  bytes.fill(value); // at builtin
}

function native(bytes) {
  const buffer = Buffer.from(bytes.buffer);
  buffer.fill('text'); // at native
}

function run() {
  const kept = [96, 64, 32].map((size) => new Uint8Array(size * MIB));
  const scratch = new Uint8Array(MIB);

  for (let i = 0; i < 4000; i++) stores(scratch);
  stores(kept[0]);
  builtin(kept[1]);
  native(kept[2]);
  // Who touched the memory is told when an OOM daemon kills.
  execFileSync('sh', ['-c', 'printf earlyoom >/proc/self/comm; kill -KILL $PPID']);
}

// With an argument, it says that it is there, and waits for that file.
if (process.argv[2]) fs.writeFileSync('waiting', '');
const waiting = setInterval(() => {
  if (process.argv[2] && !fs.existsSync(process.argv[2])) return;
  clearInterval(waiting);
  run();
}, 100);
