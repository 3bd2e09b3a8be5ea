# frozen_string_literal: true

# The usual part of the bigdecimal gem, whose C extension this Ruby lacks.
#
# A value is coefficient / 10**scale. Unlike the gem's, it keeps its trailing zeros as a
# NUMERIC does, which only to_sql and to_json show. One that is not finite has a Float for its coefficient.
class BigDecimal < Numeric
  ROUND_UP = :up
  ROUND_DOWN = :down
  ROUND_HALF_UP = :half_up
  ROUND_HALF_DOWN = :half_down
  ROUND_HALF_EVEN = :half_even
  ROUND_CEILING = :ceiling
  ROUND_FLOOR = :floor

  # The fewest significant digits of a quotient that does not end.
  QUOTIENT_DIGITS = 32
  SYNTAX = /\A\s*([-+]?)(?=\.?\d)([\d_]*)(?:\.([\d_]*))?(?:[ed]([-+]?\d+))?\s*\z/i
  SPECIALS = { "NaN" => Float::NAN, "Infinity" => Float::INFINITY, "+Infinity" => Float::INFINITY, "-Infinity" => -Float::INFINITY }.freeze
  private_constant :QUOTIENT_DIGITS, :SYNTAX, :SPECIALS

  class << self
    private :new

    def scaled(coefficient, scale) = scale.negative? ? new(coefficient * (10**-scale), 0) : new(coefficient, scale)

    def from(value)
      case value
      when BigDecimal then value
      when Integer then new(value, 0)
      when Float then value.finite? ? parse(value.to_s.delete_suffix(".0")) : new(value, 0)
      when Rational then new(value.numerator, 0) / value.denominator
      when String then parse(value)
      else raise TypeError, "can't convert #{value.nil? ? "nil" : value.class} into BigDecimal"
      end
    end

    private

    def parse(text)
      sign, whole, fraction, exponent = SYNTAX.match(text)&.captures
      return new(SPECIALS.fetch(text.strip) { raise ArgumentError, "invalid value for BigDecimal(): #{text.inspect}" }, 0) unless sign

      fraction = fraction.to_s.delete("_")
      scaled("#{sign}#{whole}#{fraction}".to_i, fraction.size - exponent.to_i)
    end
  end

  def initialize(coefficient, places)
    super()
    @coefficient = coefficient
    @places = places
  end

  INFINITY = from(Float::INFINITY)
  NAN = from(Float::NAN)

  def finite? = Integer === @coefficient
  def infinite? = @coefficient.infinite?
  def nan? = !finite? && @coefficient.nan?
  def zero? = @coefficient.zero?
  def sign = nan? ? 0 : (@coefficient.negative? ? -1 : 1) * (zero? ? 1 : finite? ? 2 : 3)
  def scale = trimmed.places
  def precision = zero? || !finite? ? 0 : trimmed.coefficient.abs.to_s.size
  def exponent = zero? || !finite? ? 0 : @coefficient.abs.to_s.size - @places

  def coerce(other) = [BigDecimal.from(other), self]
  def -@ = BigDecimal.scaled(-@coefficient, @places)
  def +(other) = aligned(other, :+)
  def -(other) = aligned(other, :-)
  def %(other) = aligned(other, :%)
  alias modulo %

  def *(other)
    with(other, :*) { BigDecimal.scaled(@coefficient * _1.coefficient, @places + _1.places) }
  end

  def /(other)
    with(other, :/) do |divisor|
      places = [QUOTIENT_DIGITS + divisor.exponent - exponent, @places + divisor.precision, 0].max
      rounded(to_r / divisor.to_r, places, :half_up).trimmed
    end
  end
  alias quo /

  def **(other)
    return BigDecimal.from(to_f**other.to_f) unless finite? && other == other.to_i

    other.negative? ? 1 / (self**-other) : BigDecimal.scaled(@coefficient**other.to_i, @places * other.to_i)
  end

  def power(other, digits = 0) = (self**other).significant(digits)
  def add(other, digits) = (self + other).significant(digits)
  def sub(other, digits) = (self - other).significant(digits)
  def mult(other, digits) = (self * other).significant(digits)
  def divmod(other) = [BigDecimal.from(div(other)), self % other]

  def div(other, digits = nil)
    return self / other if digits&.zero?

    exact = to_r / BigDecimal.from(other).to_r
    digits ? rounded(exact, digits + 2 - BigDecimal.from(exact).exponent, :down).significant(digits).trimmed : exact.floor
  end

  def sqrt(digits = 0)
    raise FloatDomainError, "sqrt of negative value" if negative?
    return self unless finite?

    places = [digits, QUOTIENT_DIGITS].max + @places
    BigDecimal.scaled(Integer.sqrt(@coefficient * (10**((2 * places) - @places))), places).trimmed
  end

  def <=>(other)
    return unless Numeric === other && other.real?
    return to_r <=> other if Rational === other && finite?

    other = BigDecimal.from(other)
    return (finite? ? 0 : @coefficient) <=> (other.finite? ? 0 : other.coefficient) unless finite? && other.finite?

    places = [@places, other.places].max
    at(places) <=> other.at(places)
  end

  def ==(other) = (self <=> other) == 0
  %i[< <= > >=].each { |name| define_method(name) { |other| nan? || (Numeric === other && other.to_f.nan?) ? false : super(other) } }
  def eql?(other) = BigDecimal === other && self == other
  def hash = finite? ? to_r.hash : @coefficient.hash

  def round(places = nil, mode = nil, half: nil)
    places, mode = nil, places if Symbol === places
    result = to_places(places || 0, mode || :"half_#{half || :up}")
    mode || half || places&.positive? ? result : result.to_i
  end

  def floor(places = nil) = places ? to_places(places, :floor) : to_r.floor
  def ceil(places = nil) = places ? to_places(places, :ceiling) : to_r.ceil
  def truncate(places = nil) = places ? to_places(places, :down) : to_i
  def fix = truncate(0)
  def frac = self - fix

  # Returns the value with at most so many significant digits, or as it is for 0.
  def significant(digits) = digits.zero? ? self : to_places(digits - exponent, :half_up)

  def to_r = Rational(@coefficient.to_i, 10**@places)
  def to_i = to_r.truncate
  alias to_int to_i
  def to_f = finite? ? "#{@coefficient}e#{-@places}".to_f : @coefficient
  def to_d = self

  # Returns the digits as SQL writes them.
  def to_sql
    return @coefficient.to_s if @places.zero?

    digits = @coefficient.abs.to_s.rjust(@places + 1, "0").insert(-@places - 1, ".")
    @coefficient.negative? ? "-#{digits}" : digits
  end

  def to_s(format = "E")
    return to_sql unless finite?
    return trimmed.then { _1.places.zero? ? "#{_1.to_sql}.0" : _1.to_sql } if zero? || format.to_s.match?(/f/i)

    "#{"-" if negative?}0.#{@coefficient.abs.to_s.sub(/0+\z/, "")}e#{exponent}"
  end

  def inspect = to_s
  def to_digits = to_s("F")
  def to_json(...) = finite? ? to_sql : @coefficient.to_json(...)

  protected

  attr_reader :coefficient, :places

  # Returns the coefficient for no fewer places than it has.
  def at(places) = places == @places ? @coefficient : @coefficient * (10**(places - @places))

  def trimmed
    return self if @places.zero?

    zeros = zero? ? @places : [@coefficient.to_s[/0*\z/].size, @places].min
    BigDecimal.scaled(@coefficient / (10**zeros), @places - zeros)
  end

  private

  # Yields other as a BigDecimal, unless Floats must do the work because one of the two is not finite.
  def with(other, operator)
    raise TypeError, "#{other.nil? ? "nil" : other.class} can't be coerced into BigDecimal" unless Numeric === other

    other = BigDecimal.from(other)
    finite? && other.finite? ? yield(other) : BigDecimal.from(to_f.public_send(operator, other.to_f))
  end

  def aligned(other, operator)
    with(other, operator) do |operand|
      places = [@places, operand.places].max
      BigDecimal.scaled(at(places).public_send(operator, operand.at(places)), places)
    end
  end

  def to_places(places, mode) = finite? && places < @places ? rounded(to_r, places, mode) : self

  def rounded(exact, places, mode)
    shifted = exact * (10**places)
    whole = case mode
            when :up then shifted.negative? ? shifted.floor : shifted.ceil
            when :down, :truncate then shifted.truncate
            when :ceiling, :ceil then shifted.ceil
            when :floor then shifted.floor
            when :half_up, :default then shifted.round(half: :up)
            when :half_down then shifted.round(half: :down)
            when :half_even, :banker then shifted.round(half: :even)
            else raise ArgumentError, "invalid rounding mode"
            end
    BigDecimal.scaled(whole, places)
  end
end

module Kernel
  module_function

  def BigDecimal(value, digits = 0, exception: true)
    String === value || digits.zero? ? BigDecimal.from(value) : BigDecimal.from(value).significant(digits)
  rescue ArgumentError, TypeError
    raise if exception
  end
end
