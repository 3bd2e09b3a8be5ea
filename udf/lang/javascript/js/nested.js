// The part of the glue that reads and writes arrays, structs and maps in the ABI's nested encoding.
//
// A codec has read(), which takes a value from `input`, and write(value), which adds one to `output`.
// Neither deals with NULL.
const { DataView, Map: KeyedMap } = globalThis;
const { hasOwn, entries: entriesOf, defineProperty: define, getPrototypeOf: prototypeOf, prototype: plainObject } = Object;
const { isView } = ArrayBuffer;

let input, inputView, inputAt;
let output = new Uint8Array(256), outputView = new DataView(output.buffer), outputAt;

function readNested(codec, cell) {
  input = readBytes(cell);
  inputView = new DataView(input.buffer);
  inputAt = 0;
  return codec.read();
}

// writeNested returns bytes that last until it is next called.
function writeNested(codec, value) {
  outputAt = 0;
  codec.write(value);
  return output.subarray(0, outputAt);
}

// isSameNested reports whether what readNested returned is still as it was.
function isSameNested(value, codec, cell) {
  return writeNested(codec, value).toHex() === writeNested(codec, readNested(codec, cell)).toHex();
}

const take = size => (inputAt += size) - size;

// room returns where the next bytes go. It may replace output and outputView.
function room(size) {
  if (outputAt + size > output.length) {
    output = new Uint8Array(output.buffer.transfer(2 * outputAt + size));
    outputView = new DataView(output.buffer);
  }
  return (outputAt += size) - size;
}

function putLength(length) {
  const at = room(4);
  outputView.setUint32(at, length, true);
}

function putBytes(bytes) {
  const at = room(bytes.length);
  output.set(bytes, at);
}

function putSized(bytes) {
  putLength(bytes.length);
  putBytes(bytes);
}

// putText spares a short text a copy, by making room for the most that it can take.
function putText(text) {
  if (text.length > 0xffff) return putSized(utf8(text));
  const at = room(4 + 3 * text.length);
  outputAt = at + natives.putText(toWellFormed(text), output, at);
}

const takeLength = () => inputView.getInt32(take(4), true);

function takeText() {
  const length = takeLength();
  return toText(input, take(length), length);
}

const takePart = codec => input[inputAt++] ? null : codec.read();

function putPart(codec, value) {
  const at = outputAt < output.length ? outputAt++ : room(1);
  if (value === null || value === undefined) {
    output[at] = 1;
  } else {
    output[at] = 0;
    codec.write(value);
  }
}

// putParsed has the host read a value that is not in its type's own form from its text, as a cast from JSONB would.
function putParsed(type, value) {
  if (typeof value !== "string") {
    value = typeof value === "number" ? `${value}` : toJSON(value);
    if (value[0] === '"') value = parse(value);
  }
  putBytes(ask(natives.parse, `${type}\0${value}`));
}

// cellCodec is for a type of fixed size. toCell returns undefined for a value that is not in the type's own form.
function cellCodec(type, accessor, size, fromCell, toCell) {
  const get = method(DataView.prototype[`get${accessor}`]), set = method(DataView.prototype[`set${accessor}`]);
  return {
    read: fromCell ? () => fromCell(get(inputView, take(size), true)) : () => get(inputView, take(size), true),
    write(value) {
      const cell = toCell(value);
      if (cell === undefined) return putParsed(type, value);
      const at = room(size);
      set(outputView, at, cell, true);
    },
  };
}

const narrow = n => n >= -0x1fffffffffffffn && n <= 0x1fffffffffffffn ? Number(n) : n;

function clockText(micros) {
  const seconds = Number(micros / 1000000n), two = n => `${n | 0}`.padStart(2, "0");
  const fraction = `.${`${micros % 1000000n}`.padStart(6, "0")}`.replace(/\.?0+$/, "");
  return `${two(seconds / 3600)}:${two(seconds / 60 % 60)}:${two(seconds % 60)}${fraction}`;
}

const isMoment = value => typeof value === "number" || is(value, Date);

function dateCell(value) {
  const ms = momentOf(value), days = Math.floor(ms / 86400000);
  if (!isFinite(ms)) return ms > 0 ? 0x7fffffff : -0x80000000;
  return Math.abs(days) < 0x7fffffff ? days : refuse("22008", "date out of range");
}

function timestampCell(value) {
  const exact = Exact.microseconds(value);
  if (exact !== undefined) return exact;
  const ms = momentOf(value);
  if (!isFinite(ms)) return ms > 0 ? 0x7fffffffffffffffn : -0x8000000000000000n;
  if (Math.abs(ms) >= 0x7fffffffffffffffn / 1000n - 1n) refuse("22008", "timestamp out of range");
  return BigInt(Math.trunc(ms)) * 1000n + BigInt(Math.round(ms % 1 * 1000));
}

function scalarCodec(type) {
  const isNumber = value => typeof value === "number";
  switch (type) {
    case "boolean": return cellCodec(type, "Uint8", 1, cell => cell !== 0, value => typeof value === "boolean" ? +value : undefined);
    case "smallint": return cellCodec(type, "Int16", 2, null, value => isNumber(value) && value << 16 >> 16 === value ? value : undefined);
    case "integer": return cellCodec(type, "Int32", 4, null, value => isNumber(value) && (value | 0) === value ? value : undefined);
    case "bigint": return cellCodec(type, "BigInt64", 8, narrow, value => typeof value === "string" ? undefined : integer(value, 64));
    case "real": return cellCodec(type, "Float32", 4, null, value => isNumber(value) ? real(value) : undefined);
    case "double precision": return cellCodec(type, "Float64", 8, null, value => isNumber(value) ? value : undefined);
    case "date": return cellCodec(type, "Int32", 4, date, value => isMoment(value) ? dateCell(value) : undefined);
    case "time without time zone": return cellCodec(type, "BigInt64", 8, clockText, () => undefined);
    case "timestamp without time zone": case "timestamp with time zone":
      return cellCodec(type, "BigInt64", 8, timestamp, value => isMoment(value) ? timestampCell(value) : undefined);
    case "interval": return {
      read: () => ({
        months: inputView.getInt32(take(4), true), days: inputView.getInt32(take(4), true), microseconds: narrow(inputView.getBigInt64(take(8), true)),
      }),
      write: value => putParsed(type, intervalText(value)),
    };
    case "numeric": return { read: () => numeric(takeText()), write: value => putText(numericText(value)) };
    case "text": return { read: takeText, write: value => typeof value === "string" ? putText(value) : putParsed(type, value) };
    case "jsonb": return { read: () => fromJSON(takeText()), write: value => putText(toJSON(value)) };
    case "bytea": return {
      read() {
        const length = takeLength();
        return input.slice(take(length), inputAt);
      },
      write: value => putSized(bytes(value)),
    };
  }
}

function arrayCodec(type) {
  const element = codecOf(type);
  return {
    read() {
      const array = [];
      for (let k = 0, length = takeLength(); k < length; k++) array[k] = input[inputAt++] ? null : element.read();
      return array;
    },
    write(value) {
      if (!isArray(value) && !isView(value)) value = is(value, Set) ? [...value] : mismatch(value);
      const { length } = value;
      putLength(length);
      for (let k = 0; k < length; k++) putPart(element, value[k]);
    },
  };
}

// setOwn is assignment, for a key that may be the one which assignment treats differently.
function setOwn(object, key, value) {
  if (key === "__proto__") define(object, key, { value, writable: true, enumerable: true, configurable: true });
  else object[key] = value;
}

// recordOf returns the object whose properties a struct or a map is made of.
function recordOf(value) {
  if (prototypeOf(value) === plainObject && value.toJSON === undefined) return value;
  if (typeof value.toJSON === "function") value = value.toJSON();
  if (is(value, KeyedMap)) return Object.fromEntries(value);
  return typeof value !== "object" || value === null || Symbol.iterator in value || is(value, Promise) ? mismatch(value) : value;
}

// fieldOf allows for SQL having folded a name to lower case.
function fieldOf(record, name) {
  if (hasOwn(record, name) || name in record && !(name in plainObject)) return record[name];
  return entriesOf(record).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

function structCodec(names, types) {
  const fields = types.map(codecOf);
  return {
    read() {
      const object = {};
      for (let k = 0; k < names.length; k++) setOwn(object, names[k], takePart(fields[k]));
      return object;
    },
    write(value) {
      const record = recordOf(value);
      for (let k = 0; k < names.length; k++) putPart(fields[k], fieldOf(record, names[k]));
    },
  };
}

function mapCodec(keyType, valueType) {
  const keys = codecOf(keyType), values = codecOf(valueType);
  const keysAreProperties = ["text", "smallint", "integer", "bigint"].includes(keyType);
  return {
    read() {
      const map = keysAreProperties ? {} : new KeyedMap;
      for (let left = takeLength(); left > 0; left--) {
        if (keysAreProperties) setOwn(map, takePart(keys), takePart(values));
        else map.set(takePart(keys), takePart(values));
      }
      return map;
    },
    write(value) {
      const entries = (is(value, KeyedMap) ? [...value] : entriesOf(recordOf(value))).filter(entry => entry[1] !== undefined);
      putLength(entries.length);
      for (let k = 0; k < entries.length; k++) {
        putPart(keys, entries[k][0]);
        putPart(values, entries[k][1]);
      }
    },
  };
}

// codecOf takes the name of a scalar type, or an object that has the parts of a nested one.
function codecOf(type) {
  if (typeof type === "string") return scalarCodec(type);
  const { kind, names, parts } = type;
  return kind === "array" ? arrayCodec(parts[0]) : kind === "map" ? mapCodec(parts[0], parts[1]) : structCodec(names, parts);
}
