// The list of functions: a row for the current revision of each, and one for each older revision that is pinned or has failed.
import {empty, html, numberCell, span, table} from './dom.js';
import {bytes, count, duration, exact} from './format.js';
import {linkTo, nameOf} from './jobs.js';

// Returns a function that finds the rows which agree with a given one in the columns.
function index(rows, ...columns) {
  const key = row => JSON.stringify(columns.map(column => row[column]));
  const groups = Map.groupBy(rows, key);
  return row => groups.get(key(row)) ?? [];
}

export function functionList(reading) {
  if (reading.functions.length === 0) return empty('There are no functions. ', html('code', {}, 'CREATE FUNCTION'), ' defines one.');
  const revisionsOf = index(reading.revisions, 'name', 'argument_types');
  const pinsOf = index(reading.pins, 'name', 'arguments', 'revision');
  const jobsOf = index(reading.jobs, 'query_id');
  const holder = pin => {
    const [job] = jobsOf(pin);
    return html(job ? 'a' : 'span', {class: 'pin', href: job && linkTo(job)}, nameOf(pin));
  };
  const rows = reading.functions.map(f => {
    const kept = revisionsOf(f);
    const shown = kept.filter(r => r.revision === f.revision || r.errors > 0 || pinsOf(r).length > 0);
    const others = kept.filter(r => !shown.includes(r)).map(r => r.revision);
    const about = html('th', {scope: 'row', rowspan: shown.length, class: 'function'},
      html('code', {}, html('strong', {}, f.name), `(${f.arguments}) → ${f.returns}`), ' ', span('faint', f.language),
      f.description && html('p', {class: 'description'}, f.description),
      others.length > 0 && html('p', {class: 'faint'}, `Revisions not in use: ${others.join(', ')}`));
    return shown.map((r, i) => html('tr', {},
      i === 0 && about,
      html('td', {}, html('b', {}, `${r.revision}`), ' ', r.revision === f.revision ? span('faint', 'current') : span('slow', 'older'),
        r.version && span('faint', ` · ${r.version}`)),
      numberCell(count(r.rows ?? 0)),
      numberCell(exact(r.errors ?? 0), r.errors > 0),
      numberCell(exact(r.timeouts ?? 0), r.timeouts > 0),
      numberCell(duration(r.rows ? r.seconds / r.rows : null)),
      numberCell(bytes(r.memory_bytes)),
      html('td', {class: 'holders'}, pinsOf(r).map(holder), r.last_error && html('p', {class: 'alarming', title: r.last_error}, r.last_error))));
  });
  return table(['Function', 'Revision', '#Rows', '#Errors', '#Timeouts', '#Time a row', '#Memory', 'Pinned by, and last error'], rows);
}
