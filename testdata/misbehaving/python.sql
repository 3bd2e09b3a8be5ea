CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE python AS $$
  import os, re, time, urllib.request

  def deeper(n):
      return 1 + deeper(n + 1)

  def misbehave(how, target):
      kept = []
      match how:
          case 'loop':
              while True: pass
          case 'sleep': time.sleep(1e4)
          case 'recursion': deeper(0)
          case 'regex': re.match(r'(a+)+$', 'a' * 60 + '!')
          case 'memory':
              while True: kept.append(bytearray(1 << 22))
          case 'exit': os._exit(3)
          case 'file': open(target).read()
          case 'network': urllib.request.urlopen(target)
      return 1
$$
