// worker.js SCRIPT ARG...: runs that on a thread of its own.
const { Worker } = require('worker_threads');

new Worker(process.argv[2], { argv: process.argv.slice(3) });
