# frozen_string_literal: true

module Millrace
  # Carries the values of one SQL type between Ruby and the ABI. Only give may be passed nil.
  #
  # - argument(i, name) is the code for the current row's value of argument i, where name is the codec's variable.
  # - giver names the native that gives the type's plainest values, and give takes all the rest.
  # - read and write are for a part of a nested value.
  class Codec
    def self.for(part) = KINDS.fetch(part[:kind]).new(part)

    def initialize(part)
      @type = part[:type]
    end

    def giver = nil

    # Returns all the rows of argument i, if the type is read in that way.
    def column(_) = nil

    def give(value) = nil.equal?(value) ? Native.give_string(nil) : give_present(value)

    def read_part(input) = input.take("C", 1).zero? ? read(input) : nil

    def write_part(out, value) = nil.equal?(value) ? out << 1 : write(out << 0, value)

    private

    # Gives the text form, for the host to parse.
    def give_text(text)
      # The host has already failed the row, in better words.
      Native.give_string(text) or raise Failure.new(Failure::MISMATCH, "invalid result")
    end

    def utf8(text) = text.encoding == Encoding::BINARY ? text : text.encode(Encoding::UTF_8)

    def mismatch(value)
      raise Failure.new(Failure::MISMATCH, "the function returned a value of class #{value.class}, which cannot be converted to type #{@type}")
    end

    def out_of_range(value, code = Failure::OUT_OF_RANGE)
      raise Failure.new(code, "the result #{value} is out of range for type #{@type}")
    end
  end
end

%w[fixed variable nested].each { require "millrace/#{_1}_codecs" }

module Millrace
  Codec::KINDS = {
    "boolean" => BooleanCodec, "smallint" => IntegerCodec, "integer" => IntegerCodec, "bigint" => IntegerCodec,
    "real" => RealCodec, "double" => DoubleCodec, "numeric" => NumericCodec,
    "text" => TextCodec, "bytea" => ByteaCodec, "jsonb" => JSONCodec,
    "date" => DateCodec, "time" => TimeCodec, "timestamp" => TimestampCodec, "timestamptz" => TimestampCodec, "interval" => IntervalCodec,
    "array" => ArrayCodec, "struct" => StructCodec, "map" => MapCodec
  }.freeze
end
