CREATE OR REPLACE FUNCTION misbehave(how TEXT, target TEXT) RETURNS INTEGER LANGUAGE ruby AS $$
  require 'net/http'

  def deeper(n) = 1 + deeper(n + 1)

  def misbehave(how, target)
    kept = []
    case how
    when 'loop' then loop {}
    when 'sleep' then sleep 1e4
    when 'recursion' then deeper(0)
    when 'regex' then ('a' * 60 + '!') =~ /^(a*)*\1$/
    when 'memory' then loop { kept << 'x' * (1 << 22) }
    when 'exit' then exit 3
    when 'file' then File.read(target)
    when 'network' then Net::HTTP.get(URI(target))
    end
    1
  end
$$
