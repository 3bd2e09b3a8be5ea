# frozen_string_literal: true

module Millrace
  # A type whose cell holds its whole value. decode and encode convert what unpack gives and pack takes.
  class Fixed < Codec
    def initialize(part, format, size)
      super(part)
      @format = format
      @size = size
    end

    def argument(i, _) = "column#{i}[row]"

    def column(i)
      values = cells(i)
      nulls = Native.nulls(i)
      row = -1
      values[row] = nil while (row = nulls.byteindex("\1", row + 1))
      decode_all(values)
    end

    def read(input) = decode(input.take(@format, @size))

    def write(out, value) = [encode(value)].pack(@format, buffer: out)

    private

    def cells(i) = Native.cells(i, @size).unpack(@size == 16 ? @format * Native.rows : "#{@format}*")

    def decode_all(values) = values.map! { _1 && decode(_1) }

    def give_present(value) = Native.give_cell(write("".b, value))

    def whole(value, bits)
      unless Integer === value
        mismatch(value) unless Numeric === value && value.real?
        out_of_range(value) unless value.finite?
        raise Failure.new(Failure::MISMATCH, "the result #{value} is not a whole number, as type #{@type} needs") unless value == value.to_i

        value = value.to_i
      end
      value.bit_length < bits ? value : out_of_range(value)
    end
  end

  # A type whose values are just what unpack gives.
  class Plain < Fixed
    private

    def decode(value) = value

    def decode_all(values) = values
  end

  class BooleanCodec < Fixed
    def initialize(part) = super(part, "C", 1)

    def giver = :give_boolean

    private

    def decode(byte) = byte != 0

    def encode(value) = { true => 1, false => 0 }.fetch(value) { mismatch(value) }
  end

  class IntegerCodec < Plain
    LAYOUTS = { "smallint" => ["s<", 2], "integer" => ["l<", 4], "bigint" => ["q<", 8] }.freeze

    def initialize(part)
      super(part, *LAYOUTS.fetch(part[:kind]))
      @giver = :"give_#{part[:kind]}"
    end

    attr_reader :giver

    # Small integers have only 31 bits here, so larger ones are common.
    def give(value) = @size == 8 && Integer === value && value.bit_length < 64 ? Native.give_long(value) : super

    private

    def encode(value) = whole(value, 8 * @size)
  end

  class DoubleCodec < Plain
    def initialize(part, format = "E", size = 8) = super

    def giver = :give_double

    private

    def encode(value)
      mismatch(value) unless Numeric === value && value.real?
      float = value.to_f
      float.finite? || !value.finite? ? float : out_of_range(value)
    end
  end

  class RealCodec < DoubleCodec
    LARGEST = (2 - (2.0**-23)) * (2.0**127)
    # From here up, the nearest REAL is infinite.
    TOO_LARGE = (2 - (2.0**-24)) * (2.0**127)
    # From here down, it is zero.
    TOO_SMALL = 2.0**-150

    def initialize(part) = super(part, "e", 4)

    def giver = nil

    private

    def encode(value)
      float = super
      return float if float.zero? || !float.finite?

      float.abs > TOO_SMALL && float.abs < TOO_LARGE ? float.clamp(-LARGEST, LARGEST) : out_of_range(value)
    end
  end

  # A type of the calendar or the clock, for which the host parses a String.
  class Temporal < Fixed
    private

    def give_present(value) = String === value ? give_text(utf8(value)) : super
  end

  # A Temporal whose largest and smallest cells are the infinities.
  class Unbounded < Temporal
    def initialize(part, format, size)
      super
      @last = (1 << ((8 * size) - 1)) - 1
      @first = -@last - 1
    end

    private

    def decode(number)
      return Float::INFINITY if number == @last

      number == @first ? -Float::INFINITY : from_number(number)
    end

    def encode(value)
      return value.positive? ? @last : @first if Float === value && value.infinite?

      number = to_number(value)
      number > @first && number < @last ? number : out_of_range(value, Failure::DATETIME_OVERFLOW)
    end
  end

  class DateCodec < Unbounded
    EPOCH = Date.new(1970, 1, 1).jd

    def initialize(part) = super(part, "l<", 4)

    private

    def from_number(days) = Date.jd(EPOCH + days, Date::GREGORIAN)

    # It is the date as written that counts, in whichever calendar.
    def to_number(value)
      value = Date.iso8601(value, Date::GREGORIAN) if String === value
      mismatch(value) unless Date === value || Time === value
      Date.new(value.year, value.month, value.day, Date::GREGORIAN).jd - EPOCH
    end
  end

  class TimestampCodec < Unbounded
    def initialize(part)
      super(part, "q<", 8)
      @zoned = part[:kind] == "timestamptz"
    end

    private

    def from_number(microseconds) = Time.at(*microseconds.divmod(1_000_000), :usec).utc

    def to_number(value)
      time = case value
             when Time then value
             when DateTime then value.to_time
             when Date then Time.utc(value.year, value.month, value.day)
             when String then Time.new(value, in: "UTC")
             else mismatch(value)
             end
      ((time.to_i + (@zoned ? 0 : time.utc_offset)) * 1_000_000) + time.usec
    end
  end

  class TimeCodec < Temporal
    def initialize(part) = super(part, "q<", 8)

    private

    def decode(microseconds)
      seconds, fraction = microseconds.divmod(1_000_000)
      text = sprintf("%02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60)
      fraction.zero? ? text : text << sprintf(".%06d", fraction).sub(/0+\z/, "")
    end

    def encode(value)
      value = value.strftime("%T.%6N") if Time === value
      match = /\A(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?))?\z/.match(value) if String === value
      mismatch(value) unless match
      (((match[1].to_i * 3600) + (match[2].to_i * 60) + match[3].to_r) * 1_000_000).to_i
    end
  end

  class IntervalCodec < Temporal
    PARTS = "l<l<q<"

    def initialize(part) = super(part, "a16", 16)

    private

    def decode(cell) = Interval.new(*cell.unpack(PARTS))

    def encode(value)
      interval = case value
                 when Interval then value
                 when Hash then Interval.new(**value.transform_keys(&:to_sym))
                 when Numeric then Interval.new(microseconds: (value.to_r * 1_000_000).round)
                 else mismatch(value)
                 end
      [whole(interval.months, 32), whole(interval.days, 32), whole(interval.microseconds, 64)].pack(PARTS)
    end
  end
end
