// fetch and its classes. A body is always whole: there are no streams.
const { bytesOf, concat, fromUTF8 } = library("encoding");
const { URL, URLSearchParams } = library("url");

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

class Headers {
  #values = new Map;

  constructor(init) {
    for (const [name, value] of init?.[Symbol.iterator] ? init : Object.entries(init ?? {})) this.append(name, value);
  }

  append(name, value) {
    name = headerName(name);
    this.#values.set(name, [...this.#values.get(name) ?? [], headerValue(name, value)]);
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

// headersOf returns its Headers if it has any yet. receive gives a new Response its bytes, and a function that lists its headers.
let headersOf, receive;

class Body {
  #content = null;
  #used = false;
  // Most calls never look at headers, and making them costs more than the rest of a request.
  #headers;
  #listHeaders;

  static {
    contentOf = body => body.#content;
    headersOf = body => body.#headers;
    receive = (body, content, listHeaders) => {
      body.#content = content;
      body.#listHeaders = listHeaders;
    };
  }

  get headers() { return this.#headers ??= new Headers(this.#listHeaders?.()); }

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

const standardMethods = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

class Request extends Body {
  constructor(input, init) {
    const model = input instanceof Request ? input : undefined;
    super(init?.body ?? (model && contentOf(model)), init?.headers ?? model?.headers);
    const method = init?.method ?? model?.method ?? "GET";
    this.url = new URL(model?.url ?? input).href;
    const upper = `${method}`.toUpperCase();
    this.method = standardMethods.includes(upper) ? upper : checkToken(`${method}`, "method");
    this.redirect = init?.redirect ?? model?.redirect ?? "follow";
    this.signal = init?.signal ?? model?.signal;
    if (!["follow", "manual", "error"].includes(this.redirect)) throw new TypeError(`"${this.redirect}" is not a way to treat redirects`);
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

function writeRequest(request, url) {
  const content = contentOf(request);
  let head = `${request.method} ${url} HTTP/1.1\r\ncontent-length: ${content?.length ?? 0}\r\n`;
  for (const [name, value] of headersOf(request) ?? []) {
    // The host frames and compresses.
    if (!["content-length", "transfer-encoding", "accept-encoding", "host"].includes(name)) head += `${name}: ${value}\r\n`;
  }
  head = utf8(`${head}\r\n`);
  return content === null ? head : concat(head, content);
}

const redirectedTo = "Millrace-Redirected-To: ";

function readResponse(message, url) {
  let end = message.indexOf(10);
  while (message[end + 1] !== 13) end = message.indexOf(10, end + 1);
  const lines = fromUTF8(message.subarray(0, end - 1)).split("\r\n"), first = lines.shift();
  const response = new Response(null, { status: +first.slice(9, 12), statusText: first.slice(13) });
  const at = lines.findIndex(line => line.startsWith(redirectedTo));
  response.redirected = at >= 0;
  response.url = at >= 0 ? lines.splice(at, 1)[0].slice(redirectedTo.length) : url;
  receive(response, message.slice(end + 3), () => lines.map(line => line.split(/:(.*)/s)));
  return response;
}

async function fetch(input, init) {
  const request = new Request(input, init), url = request.url.split("#")[0];
  request.signal?.throwIfAborted();
  // It is made now, while the body's line is on the stack.
  const failure = new TypeError("the response is a redirect");
  const message = await library("events").send(writeRequest(request, url), request.redirect === "follow", request.signal, failure);
  const response = readResponse(message, url);
  if (request.redirect === "error" && [301, 302, 303, 307, 308].includes(response.status)) throw failure;
  return response;
}

return { fetch, Headers, Request, Response };
