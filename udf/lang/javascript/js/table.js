// The part of the glue that table functions share.
const { iterator: iteratorKey, asyncIterator: asyncIteratorKey } = Symbol;

// The rows of the call that has begun, which outlast a frame.
let suspended;

function iterate(result) {
  if (is(result, Promise)) result = settle(result);
  if (result === null || result === undefined) result = [];
  if (typeof result[asyncIteratorKey] === "function") {
    const rows = result[asyncIteratorKey]();
    return { next: () => settle(Promise.resolve(rows.next())) };
  }
  if (typeof result !== "object" || typeof result[iteratorKey] !== "function") {
    refuse("42804", "a table function must yield its rows, or return an array or another iterable of them");
  }
  return result[iteratorKey]();
}

// valuesOf returns a row as an array, with a value for each of names.
function valuesOf(row, names) {
  if (isArray(row)) {
    if (row.length !== names.length) refuse("42804", `the function gave a row of length ${row.length}, but its table has ${names.length} column(s)`);
    return row;
  }
  const values = [];
  if (row === null || row === undefined) return values;
  let named = false;
  for (let k = 0; k < names.length && typeof row === "object"; k++) {
    named ||= names[k] in row;
    values[k] = row[names[k]];
  }
  if (named) return values;
  if (names.length > 1) refuse("42804", `a row must be an array, or an object with the properties ${stringify(names)}`);
  return [row];
}
