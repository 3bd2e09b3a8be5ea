# frozen_string_literal: true

module Millrace
  # A function of any kind. Its loop over a frame's rows is generated from the types alone,
  # as a method of the main object, so that a call of the body is a plain one.
  class Function
    def initialize(description)
      @body = Body.new(description)
      @inputs = description[:args].map { Codec.for(_1) }
      @outputs = description[:outputs].map { Codec.for(_1) }
    end

    def retracts? = false

    def call = run

    private

    def run = Body::MAIN.__rows__(Native, self, *@inputs, *@outputs)

    # Defines the loop, around the code for one row.
    def define_loop(code)
      codecs = @inputs.each_index.map { ", input#{_1}" }.join + @outputs.each_index.map { ", output#{_1}" }.join
      Body::MAIN.instance_eval(<<~RUBY, __FILE__, __LINE__ + 1)
        def __rows__(native, function#{codecs})
          #{@inputs.each_index.map { "column#{_1} = input#{_1}.column(#{_1})" }.join("; ")}
          row = native.row
          rows = native.rows
          while row < rows
            #{code}
            row += 1
          end
        end
      RUBY
    end

    def argument(i) = @inputs[i].argument(i, "input#{i}")

    def arguments(count = @inputs.size) = Array.new(count) { argument(_1) }.join(", ")

    # Returns the code that gives the value of an expression as output i.
    def give(i, expression)
      giver = @outputs[i].giver
      giver ? "native.#{giver}(value = #{expression}) or output#{i}.give(value)" : "output#{i}.give(#{expression})"
    end
  end

  # A function that gives one value for each row.
  class Scalar < Function
    def initialize(description)
      super
      @body.define_entry
      define_loop(give(0, "#{Body::ENTRY}(#{arguments})"))
    end
  end
end
