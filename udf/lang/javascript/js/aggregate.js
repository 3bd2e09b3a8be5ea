// The part of the glue that aggregates share.
const { Map, Set } = globalThis;
const { getPrototypeOf, defineProperty, keys } = Object;
const typedArrays = {
  Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array,
};
const stateKinds = new Map([
  [null, "bare"], [Object.prototype, "object"], [Array.prototype, "array"], [Map.prototype, "map"], [Set.prototype, "set"],
  [Date.prototype, "date"], [Decimal.prototype, "decimal"], ...keys(typedArrays).map(name => [typedArrays[name].prototype, name]),
]);

// The state being worked on, which outlasts a frame.
let current;

// nextState returns the state after a step, given what that has returned.
function nextState(state, returned) {
  returned = resultOf(returned);
  return returned === undefined ? state : returned;
}

function unsavable(what) {
  refuse("42804", `the state holds ${what}, which cannot be saved; use plain objects, arrays, typed arrays, Map, Set and Date`);
}

// saveState returns JSON in which all but the plainest values are arrays that start with their kind.
// An object that has been met before is given by its number, so that what is shared stays shared.
function saveState(state) {
  let seen;
  function encode(value) {
    switch (typeof value) {
      case "string": case "boolean": return value;
      case "number": return isSame(value, -0) ? ["number", "-0"] : isFinite(value) ? value : ["number", `${value}`];
      case "bigint": return ["bigint", `${value}`];
      case "undefined": return ["undefined"];
      case "function": case "symbol": unsavable(`a ${typeof value}`);
    }
    if (value === null) return null;
    if ((seen ??= new Map).has(value)) return ["seen", seen.get(value)];
    seen.set(value, seen.size);
    const kind = stateKinds.get(getPrototypeOf(value)) ?? unsavable(`an instance of ${value.constructor?.name}`);
    const parts = [kind];
    switch (kind) {
      case "bare": case "object": for (const key of keys(value)) parts.push(key, encode(value[key])); break;
      case "array": parts.push(value.length); for (const key of keys(value)) parts.push(key, encode(value[key])); break;
      case "map": for (const [key, entry] of value) parts.push(encode(key), encode(entry)); break;
      case "date": parts.push(encode(Exact.milliseconds(value)), encode(Exact.microseconds(value))); break;
      case "decimal": parts.push(digitsOf(value)); break;
      default: for (const element of value) parts.push(encode(element));
    }
    return parts;
  }
  return stringify(encode(state));
}

function loadState(text) {
  const seen = [];
  const note = value => seen[seen.length] = value;
  function fill(object, parts, from) {
    for (let k = from; k < parts.length; k += 2) {
      const key = parts[k], value = decode(parts[k + 1]);
      if (key === "__proto__") defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
      else object[key] = value;
    }
    return object;
  }
  function decode(parts) {
    if (!isArray(parts)) return parts;
    switch (parts[0]) {
      case "object": return fill(note({}), parts, 1);
      case "bare": return fill(note({ __proto__: null }), parts, 1);
      case "array": return fill(note(new Array(parts[1])), parts, 2);
      case "number": return +parts[1];
      case "bigint": return BigInt(parts[1]);
      case "undefined": return undefined;
      case "seen": return seen[parts[1]];
      case "date": return note(new Exact(decode(parts[1]), decode(parts[2])));
      case "decimal": return note(new Decimal(parts[1]));
      case "map": {
        const map = note(new Map);
        for (let k = 1; k < parts.length; k += 2) map.set(decode(parts[k]), decode(parts[k + 1]));
        return map;
      }
      case "set": {
        const set = note(new Set);
        for (let k = 1; k < parts.length; k++) set.add(decode(parts[k]));
        return set;
      }
    }
    return note(typedArrays[parts[0]].from(parts.slice(1), decode));
  }
  return decode(parse(text));
}
