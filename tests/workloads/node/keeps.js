// keeps.js WAY [MIB]: keeps about that much in one way, while other code makes ten times as much garbage.
const { setTimeout: sleep } = require('timers/promises');

class Entity {
  constructor(id) { this.id = id; }
}

class Session extends Entity {
  constructor(id) {
    super(id);
    this.a = this.b = this.c = this.d = this.e = this.f = this.g = this.h = id;
  }
}

class Scratch {
  constructor(id) { this.cells = new Array(100).fill(id); }
}

const kept = [];
const index = new Map();
const table = {};
let last;

function churn(id) {
  last = new Scratch(id);
  return last.cells[7];
}

function keepBuffer(bytes) {
  kept.push(Buffer.allocUnsafeSlow(bytes).fill(1)); // at keepBuffer
  return bytes;
}

// Each returns roughly how many bytes it has kept.
const ways = {
  instances(id) { kept.push(new Session(id)); return 104; },
  strings(id) { kept.push(JSON.stringify({ id, text: 'x'.repeat(200) })); return 250; },
  entries(id) { index.set(id, id); return 45; },
  arrays(id) { kept.push(new Array(60).fill(id)); return 540; },
  large_arrays(id) { kept.push(new Array(50000).fill(id)); return 400000; },
  closures(id) { kept.push(() => id); return 110; },
  keys(id) { table[id] = id; return 10; },
  small_buffers: () => keepBuffer(16 << 10),
  large_buffers: () => keepBuffer(1 << 20),
};

async function main(way, mib = 100) {
  for (let done = 0, id = 0, owed = 0; done < mib; done++) {
    for (let bytes = 0; bytes < 1 << 20;) {
      const more = ways[way](id++);

      bytes += more;
      for (owed += 10 * more; owed > 0; owed -= 850) churn(id);
    }
    await sleep(10);
  }
  await sleep(500);
  process.exit(0);
}

main(...process.argv.slice(2));
