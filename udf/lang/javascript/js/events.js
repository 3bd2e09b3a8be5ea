// Timers and HTTP requests, which move on only while the glue waits for a promise.

// As many requests are sent at once as the host takes.
const maxSent = 8;

let lastID = 0;
const timers = new Map, queued = new Map, sent = new Map;

function addTimer(callback, delay, args, repeats) {
  if (typeof callback !== "function") throw new TypeError("the callback of a timer must be a function");
  delay = Math.min(Math.max(+delay || 0, repeats ? 1 : 0), 0x7fffffff);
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

// send returns a promise of the response to a whole HTTP message. If there is none, it sets the message of failure, and rejects with that.
function send(message, followRedirects, signal, failure) {
  return new Promise((resolve, reject) => {
    const id = ++lastID;
    queued.set(id, { id, message, followRedirects, failure, resolve, reject });
    signal?.addEventListener("abort", () => abandon(id, signal.reason));
  });
}

function abandon(id, reason) {
  (queued.get(id) ?? sent.get(id))?.reject(reason);
  queued.delete(id);
  if (sent.delete(id)) ask(natives.cancel, `${id}`);
}

function sendQueued() {
  for (const request of queued.values()) {
    if (sent.size === maxSent) return;
    queued.delete(request.id);
    sent.set(request.id, request);
    ask(natives.send, library("encoding").concat(utf8(`${request.id} ${request.followRedirects}\n`), request.message));
  }
}

function deliver(answer) {
  const end = answer.indexOf(10), [id, outcome] = natives.toText(answer, 0, end).split(" "), rest = answer.subarray(end + 1);
  const request = sent.get(+id);
  if (!sent.delete(+id)) return;
  if (outcome === "ok") return request.resolve(rest);
  request.failure.message = natives.toText(rest, 0, rest.length);
  request.reject(request.failure);
}

// advance waits for the next response or timer, and reports whether there was one to wait for.
function advance() {
  sendQueued();
  const timer = nextTimer();
  if (timer === undefined && sent.size === 0) return false;
  const patience = timer === undefined ? 0x7fffffff : Math.max(timer.due - performance.now(), 0);
  const answer = ask(natives.wait, `${patience}`);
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
  timers.clear();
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

return {
  send, advance, isBusy, drop, AbortSignal, AbortController,
  setTimeout: (callback, delay, ...args) => addTimer(callback, delay, args, false),
  setInterval: (callback, delay, ...args) => addTimer(callback, delay, args, true),
  clearTimeout: removeTimer,
  clearInterval: removeTimer,
};
