// Draws a job's operators from its sources at the top to its output at the bottom.
import {empty, html, span, svg} from './dom.js';
import {bytes, count, percent, rate} from './format.js';

const card = {width: 340, height: 74};
const gap = {x: 24, y: 26};

// An operator that waits for this share of its time is held back by what follows it.
const heldBack = 0.25;

// Returns each operator's corner. A row is the longest way to the output, and a column a chain of first inputs, so no two overlap.
function place(operators) {
  const places = new Map(operators.map(operator => [operator.operator_id, {operator, depth: 0, readers: []}]));
  for (const at of places.values()) {
    at.inputs = (at.operator.inputs ?? []).map(id => places.get(id)).filter(Boolean);
    for (const input of at.inputs) input.readers.push(at);
  }
  const ordered = []; // inputs before their readers
  let columns = 0;
  const visit = at => {
    for (const input of at.inputs) {
      if (input.column != null) continue; // another reader has placed it
      visit(input);
      at.column ??= input.column;
    }
    at.column ??= columns++;
    ordered.push(at);
  };
  for (const at of places.values()) {
    if (at.readers.length === 0) visit(at);
  }
  for (const at of ordered.toReversed()) {
    for (const input of at.inputs) input.depth = Math.max(input.depth, at.depth + 1);
  }
  const deepest = Math.max(...ordered.map(at => at.depth));
  for (const at of ordered) {
    at.x = at.column * (card.width + gap.x);
    at.y = (deepest - at.depth) * (card.height + gap.y);
  }
  return ordered;
}

// Returns the share of an operator's time that one of its counts of seconds has taken lately.
function share(operator, column) {
  const seconds = operator.rates[column];
  return seconds == null ? null : Math.min(1, seconds / Math.max(1, operator.tasks));
}

const gauge = (label, value) =>
  html('label', {class: `gauge ${label}`},
    span('', label), html('b', {}, percent(value)), html('progress', {value: value ?? 0}));

// A detail mostly starts with the operator's kind, which the box has already.
const withoutKind = ({name, detail}) => (detail?.split(/[: ]/, 1)[0] === name ? detail.slice(name.length + 1) : detail);

function box({operator, x, y}, isRunning) {
  const notes = [
    operator.functions?.length && `${operator.functions.join(', ')} ${percent(share(operator, 'function_seconds'))}`,
    operator.state_bytes && `state ${bytes(operator.state_bytes)}`,
    operator.stored_state_bytes && `${bytes(operator.stored_state_bytes)} stored`,
    operator.deserialization_errors && `${count(operator.deserialization_errors)} unreadable`,
  ].filter(Boolean).join(' · ');
  return svg('foreignObject', {x, y, ...card},
    html('div', {class: operator.is_bottleneck ? 'operator bottleneck' : 'operator', role: 'listitem'},
      html('div', {class: 'line'},
        html('strong', {}, operator.name),
        operator.tasks > 1 && span('faint', `×${operator.tasks}`),
        html('span', {class: 'notes', title: notes}, notes),
        operator.is_bottleneck && span('tag', 'bottleneck')),
      html('code', {title: operator.detail}, withoutKind(operator)),
      html('div', {class: 'gauges'},
        gauge('busy', isRunning ? operator.load : null),
        gauge('blocked', share(operator, 'blocked_seconds')),
        gauge('queue', operator.queue_fill))));
}

// An arrow leaves an operator for each of its readers, and the rate is written once beside them.
function arrows(from) {
  const [x, y] = [from.x + card.width / 2, from.y + card.height];
  const isHeld = share(from.operator, 'blocked_seconds') >= heldBack;
  const arrow = to => {
    const end = {x: to.x + card.width * (0.5 + 0.4 * Math.sign(from.x - to.x)), y: to.y - 1};
    const turn = end.y - gap.y / 2;
    return svg('path', {d: `M${x} ${y}V${turn}H${end.x}V${end.y}m-4 -5l4 5l4 -5`});
  };
  const label = `${rate(from.operator.rates.messages_sent)}${isHeld ? ' · held back' : ''}`;
  return from.readers.length > 0 &&
    svg('g', {class: isHeld ? 'flow held' : 'flow'}, from.readers.map(arrow), svg('text', {x: x + 10, y: y + 17}, label));
}

export function graph(operators, isRunning) {
  if (operators.length === 0) return empty('No operators are being measured.');
  const places = place(operators);
  const width = Math.max(...places.map(at => at.x)) + card.width;
  const height = Math.max(...places.map(at => at.y)) + card.height;
  return svg('svg', {width, height, role: 'list'}, places.map(arrows), places.map(at => box(at, isRunning)));
}
