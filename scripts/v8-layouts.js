// Run by scripts/v8-layouts: finds in this process what the v8dbg_ symbols do not say, and appends it as one row.
const assert = require('assert');
const { execFileSync } = require('child_process');
const fs = require('fs');
const v8 = require('v8');

const [printedPath, rowsPath] = process.argv.slice(2);
const LIMIT = 777 << 20;
const ROOT_REGISTER_BIAS = 128;
const row = {};

const memory = fs.openSync('/proc/self/mem');
function bytes(address, size) {
  const buffer = Buffer.alloc(size);
  try {
    fs.readSync(memory, buffer, 0, size, address);
  } catch {
    // Zeroes match nothing.
  }
  return buffer;
}
const word = (address) => Number(bytes(address, 8).readBigUInt64LE());
const field = (object, offset) => word(object - 1 + offset);
const typeOf = (object) => (object % 8 === 1 ? bytes(field(object, 0) - 1 + 12, 2).readUInt16LE() : -1);
const contents = (array) => bytes(array - 1 + 16, bytes(array - 1 + 12, 4).readUInt32LE());
const printed = (pattern) => Number(fs.readFileSync(printedPath, 'latin1').match(pattern)[1]);

function offsetWhere(end, test, step = 8, start = 0) {
  for (let offset = start; offset < end; offset += step) if (test(offset)) return offset;
  return assert.fail(`no field passes ${test}`);
}

const mappings = fs.readFileSync('/proc/self/maps', 'latin1').split('\n').map((line) => line.split(/ +/));
const file = mappings.map((words) => words[5]).find((path) => /libnode/.test(path)) ?? process.execPath;
const run = (...command) => execFileSync(command[0], command.slice(1), { encoding: 'latin1', maxBuffer: 1 << 30 });
const symbols = new Map(run('nm', '-S', file).split('\n').map((line) => line.split(' '))
  .map((words) => [words.at(-1), words.slice(0, 2).map((number) => parseInt(number, 16))]));
const isFixed = /EXEC/.test(run('readelf', '-h', file));
const base = isFixed ? 0 : parseInt(mappings.find((words) => words[5] === file && !parseInt(words[2], 16))[0], 16);
const addressOf = (name) => base + symbols.get(name)[0];
function constant(prefix) {
  const name = [...symbols.keys()].find((symbol) => symbol.startsWith(`v8dbg_${prefix}`));
  return name && bytes(addressOf(name), 4).readInt32LE();
}
const isBytes = (object) => [constant('type_ByteArray__'), constant('type_TrustedByteArray__')].includes(typeOf(object));

function measureIsolate(isolate) {
  const entry = run('objdump', '--disassemble=Builtins_JSEntry', file);
  const slot = (pattern) => Number(entry.match(pattern)[1]) + ROOT_REGISTER_BIAS;
  const callC = run('objdump', '--disassemble=Builtins_TypedArrayPrototypeSet', file);

  row.isolate_exit_fp = slot(/push +(0x\w+)\(%r13\)/);
  row.isolate_entry_sp = slot(/mov +(0x\w+)\(%r13\),%rax\n.*test/);
  const [, pc, fp] = callC.match(/mov +%\w+,(-?0x\w+)\(%r13\)\n.*mov +%rbp,(-?0x\w+)\(%r13\)/)
    .map((text) => parseInt(text, 16) + ROOT_REGISTER_BIAS);
  row.isolate_call_fp = fp;
  row.isolate_call_pc = pc;
  row.isolate_builtins = offsetWhere(256, (at) => word(isolate + at) === addressOf('v8_Default_embedded_blob_code_'));
}

function specimen(a) { return a.b + a.c; }

function measureCode() {
  %PrepareFunctionForOptimization(specimen);
  specimen({ b: 1, c: 2 });
  %DebugPrint(specimen);
  %OptimizeFunctionOnNextCall(specimen);
  specimen({ b: 1, c: 2 });
  %DebugPrint(specimen);

  const bytecode = printed(/- bytecode: (0x\w+)/);
  const code = printed(/- code: (0x\w+) <Code TURBOFAN/);
  const size = printed(/Instructions \(size = (\w+)/);
  const arrays = ['', 'Trusted', 'Protected'].map((kind) => constant(`type_${kind}FixedArray__`));

  row.bytecode_positions = offsetWhere(56, (at) => isBytes(field(bytecode, at)) && contents(field(bytecode, at)).length);
  row.code_data = offsetWhere(64, (at) => arrays.includes(typeOf(field(code, at))));
  row.code_positions = offsetWhere(64, (at) => at > row.code_data && isBytes(field(code, at)));
  row.plain_translation = contents(field(field(code, row.code_data), 16))[0];

  const stream = field(code, offsetWhere(64, (at) => typeOf(field(code, at)) === constant('type_InstructionStream__')));

  row.code_start = offsetWhere(64, (at) => field(code, at) > stream && field(code, at) < stream + 256);
  row.code_size = offsetWhere(96, (at) => bytes(code - 1 + at, 4).readUInt32LE() === size, 4);
  row.stream_code = offsetWhere(32, (at) => field(stream, at) === code);
  row.stream_body = field(code, row.code_start) - (stream - 1);
  assert.equal(field(code, row.code_start) % 64, 0);

  // The first entry is the function's own, and the second is one step on, at its first bytecode.
  const table = contents(field(bytecode, row.bytecode_positions));
  const second = table.findIndex((byte, i) => i > 0 && byte < 128) + 1;
  row.position_flag_bits = Math.floor(Math.log2(table[second]));
}

function measureHeap(isolate) {
  const kept = Array.from({ length: 100 }, (_, i) => new Array(1 << 17).fill(i));
  gc();
  gc();
  const size = v8.getHeapSpaceStatistics().filter((space) => !/^(new|read_only)/.test(space.space_name))
    .reduce((sum, space) => sum + space.space_used_size, 0);
  // So that no field that follows the present size is taken for it.
  for (let i = 0; i < 4; i++) kept.push(new Array(1 << 17).fill(i));
  gc({ type: 'minor' });
  gc({ type: 'minor' });

  const hasLimit = (at) => word(at) === LIMIT && word(at + 16) === 2 * LIMIT;
  const heap = isolate + offsetWhere(1 << 17, (at) => word(isolate + at) === isolate, 8, 1 << 15);
  const isApart = (at) => word(word(heap + at)) === heap - 8 && word(word(heap + at) + 16) === LIMIT;
  const hasOwnLimit = Array.from({ length: 32 }, (_, i) => heap + 8 * i).some(hasLimit);
  const figures = hasOwnLimit ? heap : word(heap + offsetWhere(4096, isApart));

  row['heap.limit'] = offsetWhere(256, (at) => hasLimit(figures + at));
  row['heap.kept'] = offsetWhere(4096, (at) => word(figures + at) <= size && word(figures + at) > size - (1 << 20));
  row['heap.witness'] = hasOwnLimit ? offsetWhere(8192, (at) => word(heap + at) === isolate, 8, row['heap.kept']) : 0;
  return kept;
}

// Of a page, or else of what describes it from V8 12 on.
function measurePages(arrays) {
  const PAGE = 1 << 18;
  const YOUNG = 8 | 16;
  const pageOf = (object) => object - (object % PAGE);
  const large = field(arrays, constant('class_JSObject__elements__')) - 1;
  const isApart = word(pageOf(arrays)) !== PAGE;
  const describe = (page) => (isApart ? word(page + 8) : page);
  const regular = describe(pageOf(arrays));

  row['page.is_apart'] = Number(isApart);
  row['page.start'] = offsetWhere(128, (at) => word(describe(pageOf(large)) + at) === large);
  row['page.end'] = offsetWhere(128, (at) => word(regular + at) === pageOf(arrays) + PAGE);

  const pages = fs.readFileSync('/proc/self/maps', 'latin1').match(/^\w+(?=-\w+ rw-p)/gm)
    .map((text) => parseInt(text, 16)).filter((page) => word(describe(page) + row['page.end']) === page + PAGE);
  const freeType = constant('type_FeedbackVector__') + 2;
  const metaMap = field(field(large + 1, 0), 0);
  const freeMap = pageOf(metaMap) + offsetWhere(PAGE, (at) =>
    field(pageOf(metaMap) + at, 0) === metaMap && bytes(pageOf(metaMap) + at - 1 + 12, 2).readUInt16LE() === freeType, 8, 1);
  const sizes = [];
  const isLinked = (page, at) => word(page + at) !== page && word(word(page + at) + at + 8) === page;

  row['page.links'] = offsetWhere(512, (at) => pages.filter((page) => isLinked(describe(page), at)).length > pages.length / 2);
  assert.equal(constant('type_FreeSpace__') ?? freeType, freeType);
  for (const page of pages.filter((start) => !(word(start + (isApart ? 0 : 8)) & YOUNG))) {
    const halves = new Uint32Array(bytes(page, PAGE).buffer);

    for (let i = 0; i < halves.length - 3; i += 2)
      if (halves[i] === freeMap % 2 ** 32 && halves[i + 1] === Math.floor(freeMap / 2 ** 32)) sizes.push(halves[i + 3]);
  }
  assert(sizes.length > 16);
  row['objects.free_type'] = freeType;
  row['objects.free_unit'] = sizes.filter((size) => size % 8).length > sizes.length / 4 ? 8 : 1;
}

function measureObjects() {
  const all = [new Array(1 << 18).fill(0), new Map([[1, 1]]), new Set([1]), new WeakMap(), Object.create(null)];
  gc();
  gc();
  %DebugPrint(all);

  const elements = field(printed(/(0x\w+): \[JSArray\]/), 16);
  const [arrays, map, set, weak, object] = all.map((_, i) => field(elements, 16 + 8 * i));

  row['objects.map_table_type'] = typeOf(field(map, 24));
  row['objects.set_table_type'] = typeOf(field(set, 24));
  row['objects.weak_table_type'] = typeOf(field(weak, 24));
  row['objects.dictionary_type'] = typeOf(field(object, 8));
  measurePages(arrays);
  return all;
}

// Of each bytecode, with operands of one, two and four bytes.
function bytecodeSizes() {
  const name = '_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE';
  const sizes = [...bytes(addressOf(name), symbols.get(name)[1])].map((size) => String.fromCharCode(64 + size));
  return sizes.join('').match(/.{1,96}/g).map((piece) => ` "${piece}"`).join('');
}

gc();
const isolate = printed(/^\[\d+:(0x\w+)/m);
measureIsolate(isolate);
measureCode();
measureHeap(isolate);
measureObjects();

const [major, minor] = process.versions.v8.split('.');
const fields = Object.entries(row).map(([name, value]) => ` .layout.${name} = ${value},`).join('');
fs.appendFileSync(rowsPath, `{ .major = ${major}, .minor = ${minor},${fields} .bytecode_sizes =${bytecodeSizes()},},\n`);
