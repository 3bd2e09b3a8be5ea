# frozen_string_literal: true

# This runs once, and every instance begins as a copy of what it leaves.

$LOAD_PATH.unshift(File.dirname(File.dirname(__FILE__)))
# Without RubyGems, which is slow to search, the gems that come with Ruby are plain libraries.
$LOAD_PATH.concat(Dir.glob("/usr/local/lib/ruby/gems/*/gems/*/lib"))
$stdout.sync = true

%w[json set date time bigdecimal bigdecimal/util digest digest/md5 digest/sha1 digest/sha2 base64 uri securerandom stringio].each { require _1 }
%w[platform failure values codecs body function table aggregate http].each { require "millrace/#{_1}" }

# The two entries from the host. Neither lets an exception out.
module Millrace
  # Readies this instance for the function that the host describes, and returns whether that has a retract.
  def self.load
    description = JSON.parse(Native.description, symbolize_names: true, max_nesting: false)
    Random.srand
    ENV.replace(description[:env].to_h { |name, value| [name.name, value.unpack1("m0")] })
    kind = { "scalar" => Scalar, "table" => Table, "aggregate" => Aggregate }.fetch(description[:kind])
    @function = kind.new(description)
    @function.retracts?
  rescue Exception => e
    Failure.report(e)
  end

  # Works on the current frame.
  def self.call
    @function.call
    nil
  rescue Exception => e
    Failure.report(e)
  end
end

# This makes every object old, so that an instance's collections leave the shared pages alone.
4.times { GC.start }
