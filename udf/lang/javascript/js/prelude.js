// The part of the glue that every function shares. It runs before the body and
// keeps its own references to the built-ins, so a body cannot change what it does.
const { readText, readBytes, giveText, giveBytes, giveInstant, runRows, runJob, toBytes, toText } = natives;
const {
  BigInt, BigInt64Array, Date, Error, Float32Array, Float64Array, Int16Array, Int32Array,
  Number, Promise, String, Uint8Array, print,
} = globalThis;
const { isSafeInteger, isFinite } = Number;
const { isArray } = Array;
const { is: isSame } = Object;
const { asIntN } = BigInt;
const { fround } = Math;
const { parse, stringify, rawJSON } = JSON;
const method = f => Function.prototype.call.bind(f);
const getTime = method(Date.prototype.getTime);
const exec = method(RegExp.prototype.exec);
const slice = method(String.prototype.slice);
const toWellFormed = method(String.prototype.toWellFormed);
const then = method(Promise.prototype.then);
const indexOf = method(Uint8Array.prototype.indexOf);
const isPrototypeOf = method(Object.prototype.isPrototypeOf);
const is = (value, type) => isPrototypeOf(type.prototype, value);

// Its call sites would hand a body the functions of the glue.
delete Error.prepareStackTrace;

function hasNulls(flags, rows) {
  const first = indexOf(flags, 1);
  return first >= 0 && first < rows;
}

// Errors

let refusal, resultType;

function refuse(code, message) {
  throw refusal = { code, message };
}

function mismatch(value) {
  const kind = isArray(value) ? "an array" : is(value, Promise) ? "a Promise that it did not await" :
    typeof value === "object" ? "an object" : `a ${typeof value}`;
  refuse("42804", `the function returned ${kind}, which cannot be converted to type ${resultType}`);
}

function outOfRange(value) {
  refuse("22003", `the result ${value} is out of range for type ${resultType}`);
}

function checkFunction(value) {
  if (typeof value !== "function") refuse("42P13", "the body does not define the function that it names");
}

// describe returns an SQLSTATE if there is a special one, a stack trace and a message, with NULs between them.
function describe(thrown) {
  endCall();
  if (refusal !== undefined && thrown === refusal) return `${thrown.code}\0\0${thrown.message}`;
  try {
    return is(thrown, Error) ? `\0${thrown.stack}\0${thrown}` : `\0\0uncaught exception: ${show(thrown)}`;
  } catch {
    return "\0\0uncaught exception";
  }
}

// The host's services, and the libraries that are built on them

const utf8 = text => toBytes(toWellFormed(text));

// ask puts a string or bytes to a service, and returns bytes.
function ask(service, question) {
  try {
    return service(typeof question === "string" ? utf8(question) : question);
  } catch (thrown) {
    throw typeof thrown === "string" ? new Error(thrown) : thrown;
  }
}

function askText(service, question) {
  const answer = ask(service, question);
  return toText(answer, 0, answer.length);
}

const libraries = { __proto__: null };

// addLibrary runs a library, which returns what it has for the others, and its globals.
function addLibrary(name, run) {
  libraries[name] = run();
  for (const [global, value] of Object.entries(libraries[name].globals)) {
    Object.defineProperty(globalThis, global, { value, writable: true, configurable: true });
  }
}

// hasEvents says that there may be timers or requests. Most calls have none to drop.
let hasEvents = false;

// Promises

// settle runs jobs, timers and requests until a promise has a value.
function settle(promise) {
  let outcome;
  then(promise, value => outcome = { value }, thrown => outcome = { thrown });
  while (outcome === undefined) {
    if (!runJob() && !libraries.events.advance()) refuse("38000", "the function waits for a promise that nothing is left to settle");
  }
  if ("thrown" in outcome) throw outcome.thrown;
  return outcome.value;
}

// endCall leaves nothing of one call to run within another.
function endCall() {
  for (let ran = true; ran;) {
    if (hasEvents) libraries.events.drop();
    try {
      ran = runJob();
    } catch {
      // The call has its outcome already.
    }
  }
}

// resultOf returns what a call comes to, given what it has returned.
function resultOf(value) {
  if (!is(value, Promise)) return value;
  value = settle(value);
  endCall();
  return value;
}

// settleTopLevel is resultOf for a body's top level, which also ends what it has begun, since calls may come to await that.
function settleTopLevel(value) {
  if (is(value, Promise)) value = settle(value);
  while (runJob() || libraries.events.isBusy() && libraries.events.advance());
  endCall();
  return value;
}

// The console

function show(value) {
  if (typeof value !== "object" || is(value, Error)) return String(value);
  try {
    return stringify(value, (key, part) => is(part, Map) || is(part, Set) ? [...part] : exactNumbers(key, part)) ?? String(value);
  } catch {
    return String(value);
  }
}

const log = (...values) => print(values.map(show).join(" "));
const assert = (holds, ...values) => holds ? undefined : log("Assertion failed:", ...values);
globalThis.console = { log, debug: log, info: log, warn: log, error: log, trace: log, dir: log, table: log, assert };
delete globalThis.print;
delete globalThis.scriptArgs;

// Numbers

function joinHalves(low, high) {
  const n = high * 0x100000000 + (low >>> 0);
  return isSafeInteger(n) ? n : BigInt(high) << 32n | BigInt(low >>> 0);
}

// integer returns a result as a BigInt of at most the given number of bits.
function integer(value, bits) {
  if (typeof value === "number" || is(value, Decimal)) {
    if (!isSafeInteger(value)) refuse("22003", `the result ${value} is neither a safe integer nor a BigInt`);
    value = BigInt(value);
  }
  if (typeof value !== "bigint") mismatch(value);
  return asIntN(bits, value) === value ? value : outOfRange(value);
}

function putHalves(cells, at, value) {
  if (isSafeInteger(value)) {
    cells[at] = value;
    cells[at + 1] = (value - (value >>> 0)) / 0x100000000;
  } else {
    value = integer(value, 64);
    cells[at] = Number(value & 0xffffffffn);
    cells[at + 1] = Number(value >> 32n);
  }
}

function double(value) {
  if (typeof value === "number") return value;
  if (typeof value !== "bigint" && !is(value, Decimal)) mismatch(value);
  const n = Number(value);
  return isFinite(n) ? n : outOfRange(value);
}

function real(value) {
  const wide = double(value), n = fround(wide);
  return isFinite(wide) && !isFinite(n) || n === 0 && wide !== 0 ? outOfRange(value) : n;
}

// A Decimal is a number with more digits than a double holds. It computes as the
// nearest double, and prints as itself.
class Decimal extends Number {
  #digits;
  constructor(digits) {
    super(digits);
    this.#digits = digits;
  }
  toString() {
    return this.#digits;
  }
}
const digitsOf = method(Decimal.prototype.toString);

// Every decimal of this many digits survives the trip through a double.
const exactDigits = 15;

function numeric(text) {
  const n = +text;
  if (text.length <= exactDigits) return n;
  const zeros = exec(/(?:\.|(\.\d*[1-9]))0+$/, text);
  const trimmed = zeros === null ? text : slice(text, 0, zeros.index) + (zeros[1] ?? "");
  return `${n}` === trimmed ? n : new Decimal(text);
}

function numericText(value) {
  if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") return `${value}`;
  return is(value, Decimal) ? digitsOf(value) : mismatch(value);
}

// Text, bytes and JSON

function scalarText(value) {
  return typeof value === "boolean" ? `${value}` : numericText(value);
}

function bytes(value) {
  return is(value, Uint8Array) ? value : mismatch(value);
}

function reviveNumbers(key, value, context) {
  if (typeof value !== "number") return value;
  return isSafeInteger(value) || exec(/\./, context.source) ? numeric(context.source) : BigInt(context.source);
}

function fromJSON(text) {
  return exec(/[\d.]{16}/, text) ? parse(text, reviveNumbers) : parse(text);
}

function exactNumbers(key, value) {
  if (typeof value === "bigint") return rawJSON(`${value}`);
  return typeof value === "object" && is(value, Decimal) ? rawJSON(digitsOf(value)) : value;
}

function toJSON(value) {
  return (is(value, Promise) ? undefined : stringify(value, exactNumbers)) ?? mismatch(value);
}

// isSameJSON reports whether what fromJSON returned is still as it was, where that has lost the zeros at the end of a number.
function isSameJSON(value, text) {
  return exec(/\.\d*0\b/, text) !== null && toJSON(value) === toJSON(fromJSON(text));
}

// Dates and times

// Most functions never meet an Exact, and need not look for one.
let anyExact = false;

// Exact adds to a Date, out of the body's sight, the value that it is too coarse or too narrow for.
// That counts for as long as the Date is not changed.
class Exact extends (function (object) { return object; }) {
  #shown;
  #ms;
  #micros;
  constructor(ms, micros) {
    super(new Date(ms));
    anyExact = true;
    this.#shown = getTime(this);
    this.#ms = ms;
    this.#micros = micros;
  }
  static #holds(value) {
    return typeof value === "object" && #shown in value && isSame(getTime(value), value.#shown);
  }
  static milliseconds(value) {
    return Exact.#holds(value) ? value.#ms : getTime(value);
  }
  static microseconds(value) {
    return value !== null && Exact.#holds(value) ? value.#micros : undefined;
  }
}

const maxDateMilliseconds = 864e13;

// Unless a result can hold a date or a timestamp, an exact value would be of no use.
let givesMoments;

function date(days) {
  if (days === 0x7fffffff || days === -0x80000000) return days * Infinity;
  const ms = days * 86400000;
  return ms > maxDateMilliseconds ? new Exact(ms) : new Date(ms);
}

function timestamp(micros) {
  if (micros === 0x7fffffffffffffffn || micros === -0x8000000000000000n) return Number(micros) * Infinity;
  const ms = Number((micros < 0n ? micros - 999n : micros) / 1000n);
  return givesMoments && (micros % 1000n !== 0n || ms > maxDateMilliseconds) ? new Exact(ms, micros) : new Date(ms);
}

// momentOf returns a result as milliseconds since 1970.
function momentOf(value) {
  const ms = typeof value === "number" ? value : !is(value, Date) ? mismatch(value) : anyExact ? Exact.milliseconds(value) : getTime(value);
  return ms === ms ? ms : refuse("22007", `the function returned ${typeof value === "number" ? "NaN" : "an Invalid Date"}`);
}

function giveMoment(value) {
  if (typeof value === "string") giveText(value);
  else giveInstant(momentOf(value));
}

function interval(cells, at) {
  return { months: cells[at], days: cells[at + 1], microseconds: joinHalves(cells[at + 2], cells[at + 3]) };
}

function intervalText(value) {
  if (typeof value === "string") return value;
  const { months, days, microseconds } = value;
  if (months === undefined && days === undefined && microseconds === undefined) mismatch(value);
  const signed = n => n < 0n ? `${n}` : `+${n}`;
  return `${signed(integer(months ?? 0, 32))} months ${signed(integer(days ?? 0, 32))} days ` +
    `${signed(integer(microseconds ?? 0, 64))} microseconds`;
}
