// fetch and its classes. A body is always whole: there are no streams.
const { bytesOf, concat, fromUTF8, TextDecoder } = library("encoding");
const { URL, URLSearchParams } = library("url");

// checkToken keeps a method or the name of a header from being anything more within a message.
function checkToken(text, what) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(text)) throw new TypeError(`"${text}" is not a valid ${what}`);
  return `${text}`;
}

const headerName = name => checkToken(name, "header name").toLowerCase();

function headerValue(name, value) {
  value = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\n\r]/.test(value)) throw new TypeError(`the value of the header "${name}" is not valid`);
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

class Body {
  #content = null;
  #used = false;

  static {
    contentOf = body => body.#content;
  }

  constructor(content, headers) {
    this.headers = new Headers(headers);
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

  get bodyUsed() { return this.#used; }
  async bytes() { return this.#use(); }
  async arrayBuffer() { return this.#use().buffer; }
  async text() { return new TextDecoder().decode(this.#use()); }
  async json() { return JSON.parse(new TextDecoder().decode(this.#use())); }
}

class Request extends Body {
  constructor(input, init) {
    const model = input instanceof Request ? input : undefined;
    super(init?.body ?? (model && contentOf(model)), init?.headers ?? model?.headers);
    const method = checkToken(init?.method ?? model?.method ?? "GET", "method");
    this.url = new URL(model?.url ?? input).href;
    this.method = /^(delete|get|head|options|patch|post|put)$/i.test(method) ? method.toUpperCase() : method;
    this.redirect = init?.redirect ?? model?.redirect ?? "follow";
    this.signal = init?.signal ?? model?.signal;
    if (!["follow", "manual", "error"].includes(this.redirect)) throw new TypeError(`"${this.redirect}" is not a way to treat redirects`);
    if (contentOf(this) !== null && /^(GET|HEAD)$/.test(this.method)) throw new TypeError(`a ${this.method} request cannot have a body`);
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
  const content = contentOf(request) ?? new Uint8Array;
  let head = `${request.method} ${url} HTTP/1.1\r\ncontent-length: ${content.length}\r\n`;
  for (const [name, value] of request.headers) {
    // The host frames and compresses.
    if (!["content-length", "transfer-encoding", "accept-encoding", "host"].includes(name)) head += `${name}: ${value}\r\n`;
  }
  return concat(utf8(`${head}\r\n`), content);
}

function readResponse(message, url) {
  let end = message.indexOf(10);
  while (message[end + 1] !== 13) end = message.indexOf(10, end + 1);
  const [first, ...lines] = fromUTF8(message.subarray(0, end - 1)).split("\r\n");
  const response = new Response(message.subarray(end + 3), {
    status: +first.slice(9, 12), statusText: first.slice(13), headers: lines.map(line => line.split(/:(.*)/s)),
  });
  const target = response.headers.get("millrace-redirected-to");
  response.headers.delete("millrace-redirected-to");
  return Object.assign(response, { url: target ?? url, redirected: target !== null });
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
