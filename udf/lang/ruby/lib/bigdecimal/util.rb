# frozen_string_literal: true

require "bigdecimal"

class Numeric
  def to_d(digits = 0) = BigDecimal(self, digits)
end

class String
  def to_d = BigDecimal(self[/\A\s*[-+]?(?=\.?\d)[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?/i] || 0)
end

class NilClass
  def to_d = BigDecimal(0)
end
