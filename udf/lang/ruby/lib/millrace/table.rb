# frozen_string_literal: true

module Millrace
  # A table function. Its loop runs in a fiber, which is suspended whenever the sheet is full.
  class Table < Function
    # The kinds whose values look like rows.
    COMPOSITE = %w[array struct map jsonb].freeze

    def initialize(description)
      super
      columns = description[:outputs]
      @fields = Fields.new(columns)
      @bare = columns.one? && (!description[:named] || COMPOSITE.include?(columns[0][:kind]))
      @empty_row = Array.new(columns.size).freeze
      @body.define_entry
      define_loop(<<~RUBY)
        #{source_of_rows} do |*values|
          begin
            #{give_row}
          rescue Exception => error
            function.abandon(error)
          end
          Fiber.yield if native.full?
        end
        native.end_call
        #{"native.give_string(nil);" * @outputs.size}
        return if native.full?
      RUBY
    end

    def call
      @fiber = Fiber.new { run } unless Native.open_sheet(@outputs.size)
      @fiber.resume
    end

    # Returns the value of each column, from those that were yielded together.
    def columns(values)
      row = values.size > 1 ? values : values[0]
      return [row] if @bare || (@empty_row.size == 1 && !(Array === row || Hash === row || Struct === row || Data === row))
      return @empty_row if nil.equal?(row)

      @fields.of(row) or raise Failure.new(Failure::MISMATCH, "a row must be an Array, or a Hash with the keys #{@fields.names.join(", ")}")
    end

    def rows_of(result)
      return [] if nil.equal?(result)
      return result if Enumerable === result

      raise Failure.new(Failure::MISMATCH, "a table function must yield its rows, or return an Array or another Enumerable of them")
    end

    # Fails the call without unwinding it, where the body could rescue the error and go on.
    def abandon(error)
      Failure.report(error)
      Fiber.yield
    end

    private

    # Returns the code that gives what was yielded, which is tried as it is before it is looked into.
    def give_row
      each = @outputs.each_index.map { give(_1, "values[#{_1}]") }.join("; ")
      return "values = function.columns(values) if values.size != #{@outputs.size}; #{each}" if @outputs.size > 1

      giver = @outputs[0].giver
      "unless #{giver ? "values.size == 1 && native.#{giver}(values[0])" : "false"} then values = function.columns(values); #{each} end"
    end

    def source_of_rows
      call = "#{Body::ENTRY}(#{arguments})"
      @body.yields? ? call : "function.rows_of(#{call}).each"
    end
  end
end
