// Text as bytes, random bytes, and the secrets and files that a function is granted.

function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw new TypeError("expected an ArrayBuffer or a view of one");
}

function concat(first, second) {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

// fromUTF8 puts U+FFFD for what is not UTF-8.
const fromUTF8 = bytes => askText(natives.decode, bytes);

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return utf8(`${text}`);
  }

  encodeInto(text, target) {
    const bytes = utf8(`${text}`);
    let written = Math.min(bytes.length, target.length);
    while (isContinuation(bytes[written])) written--;
    target.set(bytes.subarray(0, written));
    return { read: natives.toText(bytes, 0, written).length, written };
  }
}

const isContinuation = byte => (byte & 0xc0) === 0x80;

// wholeLength returns how many of bytes come before a character that is not yet complete.
function wholeLength(bytes) {
  let start = bytes.length - 1;
  while (start > bytes.length - 3 && isContinuation(bytes[start])) start--;
  const needed = bytes[start] >= 0xf0 ? 4 : bytes[start] >= 0xe0 ? 3 : bytes[start] >= 0xc2 ? 2 : 0;
  return start + needed > bytes.length ? start : bytes.length;
}

class TextDecoder {
  #held = new Uint8Array;
  #begun = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^\s*(unicode-1-1-)?utf-?8\s*$/i.test(label)) throw new RangeError(`the encoding "${label}" is not supported; only UTF-8 is`);
    Object.assign(this, { encoding: "utf-8", fatal, ignoreBOM });
  }

  decode(source = new Uint8Array, { stream = false } = {}) {
    const all = this.#held.length > 0 ? concat(this.#held, bytesOf(source)) : bytesOf(source);
    const bytes = all.subarray(0, stream ? wholeLength(all) : all.length), text = fromUTF8(bytes);
    const dropsMark = !this.ignoreBOM && !this.#begun && text[0] === "\ufeff";
    this.#held = all.slice(bytes.length);
    this.#begun = stream && (this.#begun || text !== "");
    if (this.fatal && text.includes("\ufffd") && utf8(text).toHex() !== bytes.toHex()) throw new TypeError("the data is not valid UTF-8");
    return dropsMark ? text.slice(1) : text;
  }
}

const crypto = {
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(array[Symbol.toStringTag])) throw new TypeError("expected an array of integers");
    bytesOf(array).set(ask(natives.random, `${array.byteLength}`));
    return array;
  },

  randomUUID() {
    const bytes = ask(natives.random, "16");
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};

const millrace = {
  secret: name => fromUTF8(ask(natives.secret, `${name}`)),
  readFile: path => ask(natives.read_file, `${path}`),
  readText: path => new TextDecoder().decode(ask(natives.read_file, `${path}`)),
};

return { bytesOf, concat, fromUTF8, globals: { TextEncoder, TextDecoder, crypto, millrace } };
