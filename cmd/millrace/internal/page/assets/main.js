// Signs in, and keeps the page current.
import {addRates, read, Refused} from './data.js';
import {empty, show} from './dom.js';
import {clock} from './format.js';
import {functionList} from './functions.js';
import {inOrder, jobInFull, jobList, linkTo, operatorsOf, summary} from './jobs.js';

// In milliseconds. A rate needs two readings, so the second comes sooner.
const interval = 2000, firstInterval = 500;

const element = id => document.getElementById(id);
const main = document.querySelector('main');

// The token lasts as long as the tab. Where the browser forbids storage, it lasts until a reload.
const storage = (() => {
  try {
    return sessionStorage;
  } catch {
    return {};
  }
})();

let reading = null;
let timer;
let turn = 0; // an answer to an earlier turn is dropped

const jobLinks = () => [...element('jobs').querySelectorAll('a')];

const isFrozen = () => element('freeze').getAttribute('aria-pressed') === 'true';

function choice() {
  const params = new URLSearchParams(location.hash.slice(1));
  return {name: params.get('job')?.replaceAll('\0', ''), id: params.get('query')?.match(/^\d{1,18}$/)?.[0]};
}

function render() {
  const {name, id} = reading.choice;
  const job = reading.jobs.find(job => (job.isLive ? `${job.query_id}` === id : job.query_name === name));
  show(element('summary'), summary(reading.jobs));
  const focused = element('jobs').querySelector('a:focus')?.href;
  show(element('jobs'), jobList(reading, job, element('filter').value));
  jobLinks().find(link => link.href === focused)?.focus({preventScroll: true}); // its row may have moved
  show(element('job'), job ? jobInFull(job, reading) : empty(name ? `There is no job named ${name}.` : 'That query has ended.'));
  show(element('functions'), functionList(reading));
  show(element('updated'), `As of ${clock(reading.now)}`);
  element('job').hidden = !name && !id;
  element('filter').hidden = reading.jobs.length === 0;
}

function stop() {
  clearTimeout(timer);
  return ++turn;
}

function setProblem(text) {
  show(element('problem'), text);
  main.classList.toggle('stale', !!text);
}

function setSignedIn(isSignedIn) {
  element('sign-in').hidden = isSignedIn;
  element('controls').hidden = main.hidden = !isSignedIn;
}

function signOut(reason) {
  stop();
  delete storage.token;
  reading = null;
  for (const id of ['summary', 'jobs', 'job', 'functions']) show(element(id));
  element('freeze').setAttribute('aria-pressed', false);
  setProblem(reason);
  setSignedIn(false);
  element('token').focus();
}

// Returns the job to open when the address names none: one that has failed, or has a bottleneck, or the first.
function mostUrgent() {
  const jobs = inOrder(reading.jobs);
  return jobs.find(job => job.state === 'failed' || operatorsOf(job, reading).some(operator => operator.is_bottleneck)) ?? jobs[0];
}

async function refresh() {
  const mine = stop(), chosen = choice();
  let delay = interval;
  try {
    const next = await read(storage.token, chosen);
    if (mine !== turn) return;
    addRates(next, reading);
    const isNew = chosen.name !== reading?.choice.name || chosen.id !== reading?.choice.id;
    if (isNew) delay = firstInterval;
    reading = {...next, choice: chosen};
    if (!chosen.name && !chosen.id && reading.jobs.length > 0) {
      history.replaceState(null, '', linkTo(mostUrgent()));
      delay = 0;
    }
    setProblem('');
    setSignedIn(true);
    render();
  } catch (error) {
    if (mine !== turn) return;
    if (error instanceof Refused) return signOut('The server does not accept that token.');
    const isSilence = error instanceof TypeError || error.name === 'TimeoutError';
    setProblem((isSilence ? 'The server does not answer.' : `The server answers with an error: ${error.message}.`) +
      (reading ? ` These figures are from ${clock(reading.now)}.` : '') + ' Trying again.');
  }
  if (!document.hidden && (!isFrozen() || delay < interval)) timer = setTimeout(refresh, delay);
}

element('sign-in').addEventListener('submit', event => {
  event.preventDefault();
  const token = element('token').value.trim();
  element('token').value = '';
  // A header takes bytes, and the server compares those of UTF-8.
  storage.token = String.fromCharCode(...new TextEncoder().encode(token));
  refresh();
});
element('sign-out').addEventListener('click', () => signOut(''));
element('freeze').addEventListener('click', () => {
  element('freeze').setAttribute('aria-pressed', !isFrozen());
  if (isFrozen()) stop();
  else refresh();
});
element('filter').addEventListener('input', render);
element('jobs').addEventListener('keydown', event => {
  const links = jobLinks(), at = links.indexOf(event.target);
  const next = links[{ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: links.length - 1}[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
});
addEventListener('hashchange', async () => {
  if (!reading) return;
  await refresh();
  element('job-title')?.scrollIntoView({block: 'nearest'});
});
document.addEventListener('visibilitychange', () => {
  if (!document.hidden && !isFrozen() && (reading || storage.token)) refresh();
});

// The document comes with status 200 if something between here and the server adds a token.
if (storage.token || performance.getEntriesByType('navigation')[0]?.responseStatus === 200) refresh();
else signOut('');
