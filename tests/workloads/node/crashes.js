// crashes.js ADDON native|own|builtin|deep: faults in the addon, in its own code, in a builtin, or below its stack.
const addon = require(process.argv[2]);

const bytes = new Uint8Array(addon.rottenBuffer());

function poke(index) {
  const value = index & 7;
  bytes[index] = value; // at poke
  return value + 1;
}

const ways = {
  native() {
    addon.callBack(function inner() { // at callsBack
      addon.writeToNull(); // at inner
    });
  },
  own() {
    let sum = 0;
    for (let i = 0; i <= 3e7; i++) {
      const index = Math.floor(i / 3e7) * 4096;
      sum ^= poke(index); // at own
    }
    return sum;
  },
  deep(depth = 0) {
    const deeper = depth + 1;
    return ways.deep(deeper) + 1; // at deep
  },
  builtin() {
    const length = bytes.length;
    bytes.fill(1, 0, length); // at overfills
  },
};

setTimeout(function start() {
  ways[process.argv[3]](); // at crashes
}, 100);
