# frozen_string_literal: true

# The values that SQL has and Ruby lacks.
module Millrace
  # An INTERVAL, whose parts stay apart because months and days vary in length.
  Interval = Data.define(:months, :days, :microseconds) do
    def initialize(months: 0, days: 0, microseconds: 0) = super

    def +(other) = Interval.new(months + other.months, days + other.days, microseconds + other.microseconds)
    def -(other) = self + -other
    def -@ = self * -1
    def *(other) = Interval.new(months * other, days * other, microseconds * other)
  end

  # A STRUCT: a Hash whose keys are strings, and can be looked up as symbols too.
  class Record < Hash
    def default(key = nil) = Symbol === key ? fetch(key.name, nil) : nil
    def fetch(key, ...) = super(Symbol === key && !key?(key) ? key.name : key, ...)
  end

  # A JSONB value that is JSON's null, where nil stands for SQL's NULL.
  module JSON_NULL
    def self.nil? = true
    def self.==(other) = other.nil?
    def self.to_json(*) = "null"
    def self.to_s = ""
    def self.inspect = "null"
  end

  # Reads a JSON number with a fraction: as a Float if that has the same digits.
  module JSONDecimal
    def self.try_convert(text)
      float = text.to_f if text.size < 25
      float.to_s == text ? float : BigDecimal(text)
    end
  end
end
