CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE javascript AS $$
  const deeper = n => 1 + deeper(n + 1), kept = [];
  switch (how) {
    case 'loop': for (;;) {}
    case 'sleep': await new Promise(wake => setTimeout(wake, 1e7)); break;
    case 'recursion': return deeper(0);
    case 'regex': /^(a+)+\1$/.test('a'.repeat(60) + '!'); break;
    case 'memory': for (;;) kept.push(new Uint8Array(1 << 22));
    case 'exit': process.exit(3); break;
    case 'file': millrace.readFile(target); break;
    case 'network': await fetch(target);
  }
  return 1;
$$
