// browser.js PAGE.html...: loads each page in one headless Chromium, and writes what it shows to PAGE.seen, as JSON.
// With SCREENSHOTS=1 it also leaves PAGE.light.png, .dark.png, .narrow.png and PAGE.pdf.
'use strict';
const { spawn } = require('child_process');
const fs = require('fs');
const { pathToFileURL } = require('url');

const profile = fs.mkdtempSync('profile.');
const flags = ['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
	'--disable-component-update', '--disable-sync', '--disable-dev-shm-usage', '--hide-scrollbars',
	'--remote-debugging-pipe', `--user-data-dir=${profile}`];
if (process.getuid() === 0)
	flags.push('--no-sandbox');

const browser = spawn(process.env.CHROMIUM || 'chromium', flags,
	{ stdio: ['ignore', 'ignore', 'inherit', 'pipe', 'pipe'] });
const waiting = new Map();
let lastId = 0, unread = '', sessionId, problems, requests, loaded;

function send(method, params = {}) {
	browser.stdio[3].write(JSON.stringify({ id: ++lastId, method, params, sessionId }) + '\0');
	return new Promise((resolve, reject) => waiting.set(lastId, { resolve, reject }));
}

function receive({ id, result, error, method, params }) {
	if (error)
		waiting.get(id).reject(new Error(error.message));
	else if (id)
		waiting.get(id).resolve(result);
	else if (method === 'Page.loadEventFired')
		loaded?.();
	else if (method === 'Network.requestWillBeSent' && !params.request.url.startsWith('data:'))
		requests?.push(params.request.url);
	else if (/^(Log.entryAdded|Runtime.(exceptionThrown|consoleAPICalled)|Page.javascriptDialogOpening)$/.test(method))
		problems?.push(params.entry?.text ?? method);
}

browser.stdio[4].setEncoding('utf8').on('data', data => {
	const messages = (unread + data).split('\0');

	unread = messages.pop();
	messages.forEach(message => receive(JSON.parse(message)));
});

// Runs in the page.
function look() {
	const all = (selector, within = document) => [...within.querySelectorAll(selector)];
	const shape = element => {
		const { x, width } = element.getBoundingClientRect();

		return { class: [...element.classList], title: element.querySelector('title')?.textContent ?? '', x, width,
			colour: getComputedStyle(element).fill };
	};
	const figure = element => ({ text: element.innerText, shapes: all('rect, g.pin, polyline, line', element).map(shape) });

	return {
		text: document.body.innerText,
		verdicts: all('h2').map(element => element.textContent),
		figures: Object.fromEntries(all('figure').reverse().map(element => [element.className, figure(element)])),
		tags: [...new Set(all('body *').map(element => element.localName))],
		ink: getComputedStyle(document.body).color,
		overflows: document.documentElement.scrollWidth > innerWidth,
	};
}

async function view(file, width, scheme, media) {
	await send('Emulation.setDeviceMetricsOverride', { width, height: 800, deviceScaleFactor: 1, mobile: false });
	await send('Emulation.setEmulatedMedia', { media, features: [{ name: 'prefers-color-scheme', value: scheme }] });

	const { result } = await send('Runtime.evaluate', { expression: `(${look})()`, returnByValue: true });

	if (process.env.SCREENSHOTS) {
		const { data } = await (media === 'print' ? send('Page.printToPDF')
			: send('Page.captureScreenshot', { captureBeyondViewport: true }));

		fs.writeFileSync(file, data, 'base64');
	}
	return result.value;
}

async function visit(page) {
	const name = page.replace(/\.html$/, ''), url = pathToFileURL(page).href;

	problems = [];
	requests = [];
	await Promise.all([new Promise(resolve => loaded = resolve), send('Page.navigate', { url })]);

	const light = await view(`${name}.light.png`, 1040, 'light', 'screen');
	const dark = await view(`${name}.dark.png`, 1040, 'dark', 'screen');
	const narrow = await view(`${name}.narrow.png`, 390, 'light', 'screen');
	const print = await view(`${name}.pdf`, 720, 'dark', 'print');

	fs.writeFileSync(`${name}.seen`, JSON.stringify({
		...light, problems, requests: requests.filter(request => request !== url),
		ink: { light: light.ink, dark: dark.ink, print: print.ink },
		overflows: light.overflows || narrow.overflows || print.overflows,
	}));
}

async function main() {
	const { targetId } = await send('Target.createTarget', { url: 'about:blank' });

	({ sessionId } = await send('Target.attachToTarget', { targetId, flatten: true }));
	for (const domain of ['Page', 'Log', 'Runtime', 'Network'])
		await send(`${domain}.enable`);
	for (const page of process.argv.slice(2))
		await visit(page);
	sessionId = undefined;
	process.exitCode = 0;
	send('Browser.close');
}

process.exitCode = 1;
main();
