# frozen_string_literal: true

module Millrace
  # A nested value that is being read.
  class Input
    def initialize(bytes)
      @bytes = bytes
      @at = 0
    end

    def take(format, size) = @bytes.unpack1(format, offset: (@at += size) - size)

    def count = take("L<", 4)

    def sized
      size = count
      @bytes.byteslice((@at += size) - size, size)
    end
  end

  # An array, a struct or a map.
  class Nested < Variable
    def initialize(part)
      super
      @parts = part[:parts].map { Codec.for(_1) }
    end

    def decode(bytes) = read(Input.new(bytes))

    private

    def encode(value) = "".b.tap { write(_1, value) }
  end

  class ArrayCodec < Nested
    def read(input) = Array.new(input.count) { @parts[0].read_part(input) }

    def write(out, value)
      mismatch(value) if Hash === value || !(Enumerable === value)
      elements = value.to_a
      [elements.size].pack("L<", buffer: out)
      elements.each { @parts[0].write_part(out, _1) }
    end
  end

  class MapCodec < Nested
    def read(input) = Array.new(input.count) { [@parts[0].read_part(input), @parts[1].read_part(input)] }.to_h

    def write(out, value)
      mismatch(value) unless Hash === value
      [value.size].pack("L<", buffer: out)
      value.to_a.each do |key, entry|
        @parts[0].write_part(out, key)
        @parts[1].write_part(out, entry)
      end
    end
  end

  # Finds the values of a struct's fields, or of a table's columns, in what a function gave.
  class Fields
    attr_reader :names

    def initialize(parts)
      @names = parts.map { -_1[:name] }
      @keys = @names.map { [_1, _1.to_sym] }
    end

    # Returns them in order, or nil if value is not a row.
    def of(value)
      case value
      when Array
        return value if value.size == @names.size

        raise Failure.new(Failure::MISMATCH, "the function gave a row of length #{value.size}, but #{@names.size} value(s) are needed")
      when Hash then by_name(value)
      when Struct, Data then by_name(value.to_h)
      end
    end

    private

    def by_name(hash)
      named = hash.empty?
      values = @keys.map do |name, symbol|
        key = hash.key?(symbol) ? symbol : name
        named ||= hash.key?(key)
        hash.fetch(key, nil)
      end
      return values if named

      raise Failure.new(Failure::MISMATCH, "the function gave a row with none of the keys #{@names.join(", ")}")
    end
  end

  class StructCodec < Nested
    def initialize(part)
      super
      @fields = Fields.new(part[:parts])
    end

    def read(input)
      record = Record.new
      @parts.each_index { record[@fields.names[_1]] = @parts[_1].read_part(input) }
      record
    end

    def write(out, value)
      values = @fields.of(value) or mismatch(value)
      @parts.each_index { @parts[_1].write_part(out, values[_1]) }
    end
  end
end
