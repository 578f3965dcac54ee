// limits.js SCENARIO: runs into one of V8's own limits. A comment marks each line that a test expects.
const { setTimeout: sleep } = require('timers/promises');
const kept = [];

function remember(key) {
  kept.push(new Array(1000).fill(key));
}

function descend(depth) {
  return descend(depth + 1) + 1; // at node_recursion
}

const scenarios = {
  heap() {
    for (let i = 0; ; i++) remember(i); // at node_heap
  },
  async slow_heap() {
    for (let i = 0; ; i++) {
      remember(i);
      if (i % 150 === 0) await sleep(15);
    }
  },
  stack: () => descend(0),
  logs() {
    try {
      descend(0);
    } catch (error) {
      console.error(error);
    }
    process.exit(3);
  },
  exception() {
    throw new Error('the password is hunter2');
  },
  async churn() {
    for (let round = 0; round < 100; round++, kept.length = 0, await sleep(10))
      for (let i = 0; i < 1500; i++) remember(i);
  },
};

scenarios[process.argv[2]]();
