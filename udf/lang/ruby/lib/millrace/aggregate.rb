# frozen_string_literal: true

module Millrace
  # An aggregate. Each row of its frame is a step, whose last two arguments are what to do and a saved state.
  class Aggregate < Function
    LOAD = 1
    ACCUMULATE = 2
    RETRACT = 4
    LAST = 8
    FINISH = 256

    # The state that is being worked on, which outlasts a frame.
    attr_accessor :state

    def initialize(description)
      super
      count = @inputs.size
      finishes = publish_methods(count)
      @inputs << Codec.for(kind: "integer")
      define_loop(<<~RUBY)
        op = #{argument(count)}
        state = op & #{LOAD} == 0 ? function.state : (saved = native.bytes(#{count + 1})) ? function.restore(saved) : __create_state__
        #{step(ACCUMULATE, :accumulate, count)}
        #{step(RETRACT, :retract, count)}
        function.state = state
        if op & #{LAST} == 0
          native.give_string(nil)
        elsif op & #{FINISH} == 0
          native.give_string(function.save(state))
        else
          #{give(0, finishes ? "__finish__(state)" : "state")}
        end
      RUBY
    end

    def retracts? = @retracts

    def restore(saved) = Marshal.load(saved.unpack1("m0"))

    def save(state)
      [Marshal.dump(state)].pack("m0")
    rescue TypeError => e
      raise Failure.new(Failure::MISMATCH, "the state cannot be saved: #{e.message}")
    end

    private

    # Returns whether there is a finish.
    def publish_methods(count)
      @body.run_module
      { create_state: 0, accumulate: count + 1 }.each do |name, arity|
        @body.publish(name, :"__#{name}__", arity) or
          raise Failure.new(Failure::BAD_DEFINITION, "the body of an aggregate must define the method #{name}")
      end
      @retracts = @body.publish(:retract, :__retract__, count + 1)
      @body.publish(:finish, :__finish__, 1)
    end

    def step(op, name, count)
      call = "__#{name}__(state, #{arguments(count)})"
      return "#{call} if op & #{op} != 0" if @body.assigns_in_place?(name)

      "if op & #{op} != 0 then following = #{call}; state = following if following || false == following end"
    end
  end
end
