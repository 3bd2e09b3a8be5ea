// fetch and its classes. A body is always whole: there are no streams.
const { bytesOf, fromUTF8 } = libraries.encoding;
const { URLSearchParams } = libraries.url.globals;

// checkToken keeps a method or the name of a header from being anything more within a message.
function checkToken(text, what) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(text)) throw new TypeError(`"${text}" is not a valid ${what}`);
  return `${text}`;
}

const headerName = name => checkToken(name, "header name").toLowerCase();

function headerValue(name, value) {
  value = `${value}`.trim();
  if (value.includes("\n") || value.includes("\r") || value.includes("\0")) throw new TypeError(`the value of the header "${name}" is not valid`);
  return value;
}

// linesOf returns Headers as they go into a request.
let linesOf;

// The host frames and compresses.
const hostsHeaders = new Set(["content-length", "transfer-encoding", "accept-encoding", "host"]);

class Headers {
  #values = new Map;

  static {
    linesOf = headers => {
      let lines = "";
      headers.#values.forEach((values, name) => lines += hostsHeaders.has(name) ? "" : `${name}: ${values.join(", ")}\r\n`);
      return lines;
    };
  }

  constructor(init) {
    if (init?.[Symbol.iterator]) for (const [name, value] of init) this.append(name, value);
    else Object.keys(init ?? {}).forEach(name => this.append(name, init[name]));
  }

  append(name, value) {
    name = headerName(name);
    value = headerValue(name, value);
    if (this.#values.has(name)) this.#values.get(name).push(value);
    else this.#values.set(name, [value]);
  }

  set(name, value) { this.#values.set(headerName(name), [headerValue(name, value)]); }
  get(name) { return this.#values.get(headerName(name))?.join(", ") ?? null; }
  getSetCookie() { return [...this.#values.get("set-cookie") ?? []]; }
  has(name) { return this.#values.has(headerName(name)); }
  delete(name) { this.#values.delete(headerName(name)); }
  forEach(callback, self) { for (const [name, value] of this) callback.call(self, value, name, this); }

  *entries() {
    for (const name of [...this.#values.keys()].sort()) {
      const values = this.#values.get(name) ?? [];
      for (const value of name === "set-cookie" ? values : [values.join(", ")]) yield [name, value];
    }
  }

  keys() { return this.entries().map(pair => pair[0]); }
  values() { return this.entries().map(pair => pair[1]); }
  [Symbol.iterator]() { return this.entries(); }
}

// contentOf returns the bytes of a Request or a Response, or null, without using them up.
let contentOf;

// headersOf returns its Headers if it has any yet. receive gives a new Response its bytes, and its headers as lines.
let headersOf, receive;

class Body {
  #content = null;
  #used = false;
  // Most calls never look at headers, and making them costs more than the rest of a request.
  #headers;
  #headerLines;

  static {
    contentOf = body => body.#content;
    headersOf = body => body.#headers;
    receive = (body, content, headerLines) => {
      body.#content = content;
      body.#headerLines = headerLines;
    };
  }

  get headers() { return this.#headers ??= new Headers(this.#headerLines?.split("\r\n").map(line => line.split(/:(.*)/s))); }

  constructor(content, headers) {
    if (headers !== undefined) this.#headers = new Headers(headers);
    if (content === undefined || content === null) return;
    if (ArrayBuffer.isView(content) || content instanceof ArrayBuffer) {
      this.#content = bytesOf(content).slice();
      return;
    }
    this.#content = utf8(`${content}`);
    const type = content instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
    if (!this.headers.has("content-type")) this.headers.set("content-type", `${type};charset=UTF-8`);
  }

  #use() {
    if (this.#used) throw new TypeError("the body has already been read");
    this.#used = this.#content !== null;
    return this.#content ?? new Uint8Array;
  }

  #text() {
    const text = fromUTF8(this.#use());
    return text[0] === "\ufeff" ? text.slice(1) : text;
  }

  get bodyUsed() { return this.#used; }
  async bytes() { return this.#use(); }
  async arrayBuffer() { return this.#use().buffer; }
  async text() { return this.#text(); }
  async json() { return JSON.parse(this.#text()); }
}

function hrefOf(url) {
  const href = askText(natives.href, url);
  if (href === "") throw new TypeError(`Invalid URL: ${url}`);
  return href;
}

const standardMethods = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const redirectModes = ["follow", "manual", "error"];

class Request extends Body {
  constructor(input, init) {
    const model = input instanceof Request ? input : undefined;
    super(init?.body ?? (model && contentOf(model)), init?.headers ?? model?.headers);
    const method = init?.method ?? model?.method ?? "GET";
    this.url = hrefOf(`${model?.url ?? input}`);
    const upper = `${method}`.toUpperCase();
    this.method = standardMethods.includes(upper) ? upper : checkToken(`${method}`, "method");
    this.redirect = init?.redirect ?? model?.redirect ?? "follow";
    this.signal = init?.signal ?? model?.signal;
    if (!redirectModes.includes(this.redirect)) throw new TypeError(`"${this.redirect}" is not a way to treat redirects`);
    if (contentOf(this) !== null && ["GET", "HEAD"].includes(this.method)) throw new TypeError(`a ${this.method} request cannot have a body`);
  }

  clone() { return new Request(this); }
}

class Response extends Body {
  url = "";
  redirected = false;

  static json(value, init) {
    const response = new Response(utf8(JSON.stringify(value)), init);
    if (!response.headers.has("content-type")) response.headers.set("content-type", "application/json");
    return response;
  }

  constructor(content, init) {
    super(content, init?.headers);
    this.status = init?.status ?? 200;
    this.statusText = init?.statusText ?? "";
  }

  get ok() { return this.status >= 200 && this.status < 300; }
  clone() { return Object.assign(new Response(contentOf(this), this), { url: this.url, redirected: this.redirected }); }
}

async function fetch(input, init) {
  // A URL by itself needs nothing of a Request but its defaults.
  const request = init === undefined && typeof input === "string" ? undefined : new Request(input, init);
  const href = request?.url ?? hrefOf(input), fragment = href.indexOf("#"), url = fragment < 0 ? href : href.slice(0, fragment);
  const content = request ? contentOf(request) : null, headers = request && headersOf(request), redirect = request?.redirect ?? "follow";
  request?.signal?.throwIfAborted();
  const head = `${request?.method ?? "GET"} ${url} HTTP/1.1\r\ncontent-length: ${content?.length ?? 0}\r\n${headers ? linesOf(headers) : ""}\r\n`;
  // It is made now, while the body's line is on the stack.
  const failure = new TypeError("the response is a redirect");
  const outcome = await libraries.events.send(head, content, redirect === "follow", request?.signal, failure);
  if (redirect === "error" && [301, 302, 303, 307, 308].includes(outcome.status)) throw failure;
  const response = new Response(null, outcome);
  response.redirected = outcome.url !== undefined;
  response.url = outcome.url ?? url;
  receive(response, outcome.content, outcome.headerLines);
  return response;
}

return { globals: { fetch, Headers, Request, Response } };
