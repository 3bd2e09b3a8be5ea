# frozen_string_literal: true

module Millrace
  # A type whose values cross as bytes, which decode and encode convert.
  class Variable < Codec
    def argument(i, name) = "((bytes = native.bytes(#{i})) && #{name}.decode(bytes))"

    def read(input) = decode(input.sized)

    def write(out, value)
      bytes = encode(value)
      [bytes.bytesize, bytes].pack("L<a*", buffer: out)
    end

    private

    def give_present(value) = give_text(encode(value))
  end

  class TextCodec < Variable
    def argument(i, _) = "native.text(#{i})"

    def giver = :give_string

    def decode(bytes) = bytes.force_encoding(Encoding::UTF_8)

    private

    def encode(value)
      case value
      when String then utf8(value)
      when BigDecimal then value.to_sql
      when Symbol, Numeric, true, false then utf8(value.to_s)
      else mismatch(value)
      end
    end
  end

  class ByteaCodec < Variable
    def argument(i, _) = "native.bytes(#{i})"

    def giver = :give_string

    def decode(bytes) = bytes

    private

    def encode(value) = String === value ? value.b : mismatch(value)
  end

  class JSONCodec < Variable
    def initialize(part)
      super
      @options = { decimal_class: JSONDecimal, max_nesting: false }
    end

    def decode(bytes)
      value = JSON.parse(bytes.force_encoding(Encoding::UTF_8), @options)
      value.nil? ? JSON_NULL : value
    end

    private

    def encode(value) = JSON.generate(value, max_nesting: false)
  end

  class NumericCodec < Variable
    def argument(i, name) = "#{name}.at(#{i}, column#{i}, row)"

    def column(i) = [Native.nulls(i), Native.cells(i, 16).unpack("q<l<L<" * Native.rows)]

    def at(i, (nulls, cells), row)
      return if nulls.getbyte(row) != 0

      cells[(3 * row) + 2].zero? ? BigDecimal.scaled(cells[3 * row], cells[(3 * row) + 1]) : decode(Native.digits(i))
    end

    def decode(digits) = BigDecimal(digits)

    private

    def encode(value)
      case value
      when BigDecimal then value.to_sql
      when Integer, Float then value.to_s
      when Rational then value.to_d.to_sql
      when String then utf8(value)
      else mismatch(value)
      end
    end
  end
end
