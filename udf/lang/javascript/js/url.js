// URL, which the host parses, and URLSearchParams.

function decodeParameter(text) {
  if (text.includes("+")) text = text.replaceAll("+", " ");
  if (!text.includes("%")) return text;
  return text.replace(/(?:%[\da-f]{2})+/gi, escapes => libraries.encoding.fromUTF8(Uint8Array.fromHex(escapes.replaceAll("%", ""))));
}

const encodeParameter = text =>
  encodeURIComponent(text).replace(/%20|[!'()~]/g, found => found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`);

const asText = value => `${value}`.toWellFormed();

function parseQuery(query) {
  const pairs = [];
  for (const pair of (query[0] === "?" ? query.slice(1) : query).split("&")) {
    const at = pair.indexOf("=");
    if (at >= 0) pairs.push([decodeParameter(pair.slice(0, at)), decodeParameter(pair.slice(at + 1))]);
    else if (pair !== "") pairs.push([decodeParameter(pair), ""]);
  }
  return pairs;
}

// attach gives parameters the query of their URL, and the function that tells it of a change.
let attach;

class URLSearchParams {
  #pairs;
  #onChange;

  static {
    attach = (parameters, query, onChange = parameters.#onChange) => {
      parameters.#pairs = parseQuery(query);
      parameters.#onChange = onChange;
      return parameters;
    };
  }

  constructor(init = "") {
    if (typeof init !== "object") {
      this.#pairs = parseQuery(asText(init));
      return;
    }
    this.#pairs = Array.from(init?.[Symbol.iterator] ? init : Object.entries(init ?? {}), pair => Array.from(pair, asText));
    if (this.#pairs.some(pair => pair.length !== 2)) throw new TypeError("each parameter must be a name and a value");
  }

  #replace(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  #matcher(name, value) {
    name = asText(name);
    return pair => pair[0] === name && (value === undefined || pair[1] === asText(value));
  }

  get size() { return this.#pairs.length; }
  get(name) { return this.#pairs.find(this.#matcher(name))?.[1] ?? null; }
  getAll(name) { return this.#pairs.filter(this.#matcher(name)).map(pair => pair[1]); }
  has(name, value) { return this.#pairs.some(this.#matcher(name, value)); }

  append(name, value) {
    this.#pairs.push([asText(name), asText(value)]);
    this.#replace(this.#pairs);
  }

  delete(name, value) {
    const matches = this.#matcher(name, value);
    this.#replace(this.#pairs.filter(pair => !matches(pair)));
  }

  set(name, value) {
    const matches = this.#matcher(name), first = this.#pairs.find(matches);
    if (first === undefined) return this.append(name, value);
    first[1] = asText(value);
    this.#replace(this.#pairs.filter(pair => pair === first || !matches(pair)));
  }

  sort() { this.#replace(this.#pairs.sort(([a], [b]) => a < b ? -1 : +(a > b))); }
  forEach(callback, self) { for (const [name, value] of this) callback.call(self, value, name, this); }
  *entries() { for (let k = 0; k < this.#pairs.length; k++) yield [...this.#pairs[k]]; }
  keys() { return this.entries().map(pair => pair[0]); }
  values() { return this.entries().map(pair => pair[1]); }
  [Symbol.iterator]() { return this.entries(); }
  toString() { return this.#pairs.map(pair => pair.map(encodeParameter).join("=")).join("&"); }
}

// The host answers with these, a line for each.
const partNames = ["href", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

// partsOf has the host parse a URL, and then change its named part.
function partsOf(url, base, part, value) {
  const answer = askText(natives.url, JSON.stringify([url, base, part, value]));
  if (answer === "") throw new TypeError(`Invalid URL: ${url}`);
  return answer.split("\n");
}

class URL {
  #parts;
  #parameters;

  static {
    partNames.forEach((name, index) => Object.defineProperty(this.prototype, name, {
      enumerable: true,
      configurable: true,
      get() { return this.#parts[index]; },
      set(value) {
        this.#parts = name === "href" ? partsOf(asText(value)) : partsOf(this.href, null, name, asText(value));
        if (this.#parameters && (name === "href" || name === "search")) attach(this.#parameters, this.search);
      },
    }));
  }

  static parse(url, base) {
    try {
      return new URL(url, base);
    } catch {
      return null;
    }
  }

  static canParse(url, base) { return URL.parse(url, base) !== null; }

  constructor(url, base) {
    this.#parts = partsOf(asText(url), base === undefined ? null : asText(base));
  }

  get origin() { return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : "null"; }

  get searchParams() {
    return this.#parameters ??= attach(new URLSearchParams, this.search, query => this.#parts = partsOf(this.href, null, "search", query));
  }

  toString() { return this.href; }
  toJSON() { return this.href; }
}

return { globals: { URL, URLSearchParams } };
