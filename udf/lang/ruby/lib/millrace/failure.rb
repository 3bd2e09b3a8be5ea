# frozen_string_literal: true

module Millrace
  # The name under which backtraces show the user's lines.
  BODY_FILE = "(body)"

  # An error that the glue finds, with its SQLSTATE.
  class Failure < StandardError
    EXCEPTION = "38000"
    OUT_OF_RANGE = "22003"
    DATETIME_OVERFLOW = "22008"
    SYNTAX = "42601"
    MISMATCH = "42804"
    BAD_DEFINITION = "42P13"
    OUT_OF_MEMORY = "53200"
    TOO_DEEP = "54001"

    FILE_ERRORS = [Errno::ENOENT, Errno::EACCES, Errno::EPERM, Errno::EROFS, Errno::ENOTCAPABLE].freeze

    attr_reader :code, :line

    def initialize(code, message, line = nil)
      super(message)
      @code = code
      @line = line
    end

    class << self
      # Fails the current row with any exception.
      def report(error)
        code, message = describe(error)
        Native.fail(code.b << message.b, (Failure === error && error.line) || line_of(error))
      rescue Exception
        Native.fail("#{EXCEPTION}uncaught exception", 0)
      end

      # Returns the first of the parser's complaints, without its excerpt of the source.
      def of_syntax(error)
        line = error.message[/^#{Regexp.escape(BODY_FILE)}:(\d+):/o, 1].to_i
        new(SYNTAX, "SyntaxError: #{error.message[/^ +\| *\^~* (.+)/, 1] || error.message.lines.first.chomp}", [line, 1].max)
      end

      private

      def describe(error)
        case error
        when Failure then [error.code, error.message]
        when SystemStackError then [TOO_DEEP, "stack depth limit exceeded"]
        when NoMemoryError then [OUT_OF_MEMORY, "out of memory"]
        when SystemExit then [EXCEPTION, "the function called exit(#{error.status})#{": #{error.message}" if error.message != "exit"}"]
        when *FILE_ERRORS then [EXCEPTION, "#{error.class}: #{error.message} (a function can only read, and only within its allow_read option)"]
        else [EXCEPTION, "#{error.class}: #{error.message}"]
        end
      end

      def line_of(error) = error.backtrace_locations&.find { _1.path == BODY_FILE }&.lineno || 0
    end
  end
end
