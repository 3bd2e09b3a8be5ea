// Timers and HTTP requests, which move on only while the glue waits for a promise.

// As many requests are sent at once as the host takes.
const maxSent = 8;
const forEver = utf8("Infinity");

let lastID = 0;
const timers = new Map, queued = new Map, sent = new Map;

function addTimer(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("the callback of a timer must be a function");
  delay = Math.min(Math.max(+delay || 0, repeats ? 1 : 0), 0x7fffffff);
  hasEvents = true;
  timers.set(++lastID, { id: lastID, due: performance.now() + delay, callback, args, period: repeats ? delay : undefined });
  return lastID;
}

const removeTimer = id => void timers.delete(id);

function nextTimer() {
  if (timers.size === 0) return undefined;
  let next;
  for (const timer of timers.values()) if (next === undefined || timer.due < next.due) next = timer;
  return next;
}

// send returns a promise of the host's answer to an HTTP message, whose content may be null. If there
// is no response, it sets the message of failure, and rejects with that.
function send(head, content, followRedirects, signal, failure) {
  const request = Promise.withResolvers(), id = ++lastID;
  head = utf8(`${id} ${followRedirects}\n${head}`);
  request.message = content === null ? head : libraries.encoding.concat(head, content);
  request.failure = failure;
  hasEvents = true;
  if (sent.size < maxSent && queued.size === 0) start(id, request);
  else queued.set(id, request);
  signal?.addEventListener("abort", () => abandon(id, signal.reason));
  return request.promise;
}

function start(id, request) {
  sent.set(id, request);
  ask(natives.send, request.message);
}

function abandon(id, reason) {
  (queued.get(id) ?? sent.get(id))?.reject(reason);
  queued.delete(id);
  if (sent.delete(id)) ask(natives.cancel, `${id}`);
}

function sendQueued() {
  for (const [id, request] of queued) {
    if (sent.size === maxSent) return;
    queued.delete(id);
    start(id, request);
  }
}

// deliver takes what the wait service returned: a line of JSON, and a response's body.
function deliver(answer) {
  const end = indexOf(answer, 10), outcome = parse(toText(answer, 0, end)), request = sent.get(outcome.id);
  if (!sent.delete(outcome.id)) return;
  if (outcome.failure === undefined) {
    outcome.content = answer.slice(end + 1);
    request.resolve(outcome);
  } else {
    request.failure.message = outcome.failure;
    request.reject(request.failure);
  }
}

// advance waits for the next response or timer, and reports whether there was one to wait for.
function advance() {
  if (queued.size > 0) sendQueued();
  const timer = nextTimer();
  if (timer === undefined && sent.size === 0) return false;
  const answer = ask(natives.wait, timer === undefined ? forEver : `${Math.max(timer.due - performance.now(), 0)}`);
  if (answer.length > 0) {
    deliver(answer);
  } else if (timer !== undefined) {
    if (timer.period === undefined) timers.delete(timer.id);
    else timer.due = performance.now() + timer.period;
    (0, timer.callback)(...timer.args);
  }
  return true;
}

// isBusy reports whether there is work to wait for that has an end.
const isBusy = () => queued.size + sent.size > 0 || timers.values().some(timer => timer.period === undefined && !timer.isDeadline);

function drop() {
  hasEvents = false;
  if (timers.size > 0) timers.clear();
  if (queued.size + sent.size === 0) return;
  for (const id of [...queued.keys(), ...sent.keys()]) abandon(id, new DOMException("the call that made the request has ended", "AbortError"));
}

let abort;

class AbortSignal {
  #listeners = new Set;
  aborted = false;
  reason;
  onabort = null;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return signal;
      Object.assign(signal, { aborted: true, reason });
      for (const listener of [signal.onabort, ...signal.#listeners]) listener?.call(signal, { type: "abort", target: signal });
      return signal;
    };
  }

  static abort(reason) {
    return abort(new AbortSignal, reason);
  }

  static timeout(ms) {
    const signal = new AbortSignal, reason = new DOMException("The operation was aborted due to timeout", "TimeoutError");
    timers.get(addTimer(abort, ms, [signal, reason], false)).isDeadline = true;
    return signal;
  }

  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }
}

class AbortController {
  signal = new AbortSignal;

  abort(reason) {
    abort(this.signal, reason);
  }
}

const globals = {
  AbortSignal, AbortController,
  setTimeout: (callback, delay, ...args) => addTimer(callback, delay, args, false),
  setInterval: (callback, delay, ...args) => addTimer(callback, delay, args, true),
  clearTimeout: removeTimer,
  clearInterval: removeTimer,
};

return { send, advance, isBusy, drop, globals };
