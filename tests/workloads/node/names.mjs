// Aborts below functions with every kind of name, in scripts with every kind of string.
import vm from 'node:vm';

const count = (length, line) => Array.from({ length }, (_, i) => line(i)).join('');
const script = (filename, source, options) => vm.runInThisContext(source, { filename, ...options });

const bundled = script('bundle.js', `${count(60000, (i) => `// ${'filler '.repeat(9)}${i}\n`)}(function bundled(next) {
  next();
})`);
const sliced = script('/a/folder/with/sliced.js'.slice(3), `\n\n\n// a line that is cut off\n(function sliced(next) {
  next();
})`.slice(2), { lineOffset: 100 });
const crowded = script(['made', 'of'].join('-') + '-several-strings-' + String(process.pid > 0) + '.js', `(function crowded(next) {
  ${count(90, (i) => `let v${i} = ${i};`)}
  next(() => ${count(90, (i) => `v${i} + `)} 0);
})`);

class Shelf {
  größe数() {
    process.abort(); // at method
  }
}

const registry = { handlers: {} };
registry.handlers.onRequest = function () {
  new Shelf().größe数(); // at inferred
};

async function later() {
  await new Promise((resolve) => setTimeout(resolve, 100));
  [1].map(() => { // at later
    bundled(sliced.bind(null, crowded.bind(null, registry.handlers.onRequest))); // at anonymous
  });
}

await later();
