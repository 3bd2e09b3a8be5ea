# frozen_string_literal: true

require "timeout"

# Mends what Ruby does badly without processes, threads or virtual memory.
module Millrace
  # This build would report that a command has succeeded.
  no_processes = proc { raise NotImplementedError, "a function cannot start processes" }
  {
    Kernel => %i[system spawn exec fork `], Kernel.singleton_class => %i[system spawn exec fork `],
    Process.singleton_class => %i[spawn exec fork], IO.singleton_class => %i[popen]
  }.each do |owner, names|
    names.each { |name| owner.define_method(name) { |*, **| no_processes.call } }
  end
  Kernel.send(:private, :system, :spawn, :exec, :fork, :`)

  # The stack of a fiber that was left unfinished is freed by a collection, but does not count towards starting one.
  module FiberStacks
    BETWEEN_COLLECTIONS = 32

    @count = 0

    def self.note
      GC.start(full_mark: (@count % (BETWEEN_COLLECTIONS**2)).zero?) if ((@count += 1) % BETWEEN_COLLECTIONS).zero?
      true
    end

    # An Enumerator starts its fiber when it is first asked for a value.
    module OfEnumerator
      def next = (@fiber_noted ||= FiberStacks.note) && super
      def peek = (@fiber_noted ||= FiberStacks.note) && super
    end

    module OfFiber
      def initialize(...) = FiberStacks.note && super
    end

    Enumerator.prepend(OfEnumerator)
    Fiber.prepend(OfFiber)
  end

  # No thread can interrupt the block, so one that takes too long fails when it has ended.
  module LateTimeout
    def timeout(seconds, error = nil, message = nil)
      started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      result = yield seconds
      return result unless seconds&.positive? && Process.clock_gettime(Process::CLOCK_MONOTONIC) - started > seconds

      raise error || Timeout::Error, message || "execution expired"
    end

    Timeout.singleton_class.prepend(self)
  end
end
