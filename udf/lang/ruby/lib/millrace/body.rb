# frozen_string_literal: true

module Millrace
  # The user's text, in any of its three forms. Its code runs as a script's would, with the main object as self.
  class Body
    MAIN = TOPLEVEL_BINDING.receiver
    # The method of MAIN that stands for a body, whatever its form.
    ENTRY = :__body__

    KEYWORDS = %w[
      __ENCODING__ __FILE__ __LINE__ alias and begin break case class def do else elsif end ensure false for if in module next nil
      not or redo rescue retry return self super then true undef unless until when while yield
    ].freeze
    # Code within these does not see the top level's variables or block.
    SCOPES = %i[DEFN DEFS CLASS MODULE SCLASS].freeze
    PART_ASSIGNMENTS = %i[ATTRASGN OP_ASGN1 OP_ASGN2].freeze
    LEADING_REQUIRES = %r{\A(?>\s+|\#.*|require *\(?(["'])[\w/.-]+\1\)? *(?:;|$|(?=\#)))*}
    Node = RubyVM::AbstractSyntaxTree::Node

    # Statements assign their constants again for each row, which is no cause for a warning.
    module RepeatedConstants
      def warn(message, **) = message.match?(/warning: (already initialized constant|previous definition of) /) ? nil : super
    end

    def initialize(description)
      @source, @handler = description.values_at(:source, :handler)
      @name = (@handler || description[:name]).to_sym
      @arguments = description[:args].map { _1[:name] }
      @yields = false
    end

    # Whether ENTRY gives its rows to a block.
    def yields? = @yields

    # Defines ENTRY.
    def define_entry
      statements = parse(@source)
      @name = spelling_in(statements || []) unless @handler
      definition = definition_in(statements, @name)
      if definition && (@handler || !uses_arguments?(statements))
        define_from_module(definition)
      elsif @handler
        run_module
        publish(@name, ENTRY, @arguments.size) or refuse("the body does not define the method #{@name}")
      elsif statements && lambda_in?(statements.last)
        define_from_lambda
      elsif statements&.last && method_name(statements.last)
        refuse("the body does not define the method #{@name}; name the one to call with the handler option")
      else
        define_from_statements
        MAIN.singleton_class.alias_method(@name, ENTRY) unless definition || defines?(@name)
      end
    end

    def run_module = evaluate(@source)

    # Whether the module's method of that name changes its first argument, and has a value only by ending in such an assignment.
    def assigns_in_place?(name)
      (subject, *), _, code = definition_in(parse(@source), name)&.children&.last&.children
      return false if any_node?(code) { %i[LASGN DASGN].include?(_1.type) && _1.children[0] == subject }

      results = endings(code)
      any_node?(code) { results.concat(endings(_1.children[0])) && false if _1.type == :RETURN }
      assignments, others = results.partition { PART_ASSIGNMENTS.include?(_1.type) }
      assignments.any? && others.all? { %i[LVAR DVAR].include?(_1.type) && _1.children[0] == subject }
    end

    # Gives the module's method of that name a name of the glue's, and returns whether there is one.
    def publish(name, as, count)
      method = Kernel.instance_method(:method).bind_call(MAIN, name) if defines?(name)
      return false unless method&.source_location&.first == BODY_FILE

      check_arity(method, count, "the method #{name}")
      @yields ||= takes_block?(method)
      singleton = MAIN.singleton_class
      # A name such as hash or format must not change what every other object does.
      if method.owner == Object && Kernel.then { _1.method_defined?(name) || _1.private_method_defined?(name) }
        singleton.define_method(name, method.unbind)
        Object.remove_method(name)
      end
      singleton.define_method(as, method.unbind)
      true
    end

    private

    def defines?(name) = MAIN.singleton_class.then { _1.method_defined?(name) || _1.private_method_defined?(name) }

    def refuse(message) = raise(Failure.new(Failure::BAD_DEFINITION, message))

    def compile(source, first_line = 1)
      RubyVM::InstructionSequence.compile(source, BODY_FILE, BODY_FILE, first_line)
    rescue SyntaxError => e
      raise Failure.of_syntax(e)
    end

    def evaluate(...) = compile(...).eval

    # Returns the statements at the top of source, or nil if it is not a whole script.
    def parse(source)
      top = RubyVM::AbstractSyntaxTree.parse(source).children.last
      top&.type == :BLOCK ? top.children : [top].compact
    rescue SyntaxError
      nil
    end

    def method_name(node)
      case node&.type
      when :DEFN then node.children[0]
      when :DEFS then node.children[1] if node.children[0].type == :SELF
      end
    end

    def definition_in(statements, name) = statements&.reverse_each&.find { method_name(_1) == name }

    # SQL folds a name to lower case, so a method may differ from it in case.
    def spelling_in(statements)
      names = statements.filter_map { method_name(_1) }
      names.include?(@name) ? @name : names.find { _1.casecmp?(@name) } || @name
    end

    # Returns the expressions whose value may be that of node, apart from nil and what it returns.
    def endings(node)
      case node&.type
      when nil, :NIL, :RETURN then []
      when :BLOCK then endings(node.children.last)
      when :IF, :UNLESS then node.children.drop(1).flat_map { endings(_1) }
      else [node]
      end
    end

    def lambda_in?(node)
      case node&.type
      when :LAMBDA then true
      when :LASGN, :CDECL, :RETURN then lambda_in?(node.children.last)
      when :ITER
        *receiver, name, _arguments = node.children[0].children
        receiver.empty? ? %i[lambda proc].include?(name) : receiver[0].children == [:Proc]
      end
    end

    def any_node?(node, &test)
      Node === node && !SCOPES.include?(node.type) && (test.call(node) || node.children.any? { |child| any_node?(child, &test) })
    end

    # Statements may have a helper of the function's own name. They show by using an argument outside of it.
    def uses_arguments?(statements)
      free = @arguments.map(&:to_sym) - statements.map { method_name(_1) }
      statements.any? { |statement| any_node?(statement) { _1.type == :VCALL && free.include?(_1.children[0]) } }
    end

    def yields_in?(definition) = any_node?(definition.children.last) { _1.type == :YIELD }

    def takes_block?(callable) = callable.parameters.any? { |kind, _| kind == :block }

    def check_arity(callable, count, what)
      kinds = callable.parameters.map(&:first)
      least = kinds.count(:req)
      return if count >= least && (kinds.include?(:rest) || count <= least + kinds.count(:opt)) && !kinds.include?(:keyreq)

      raise Failure.new(Failure::BAD_DEFINITION, "#{what} cannot be called with #{count} argument(s)", callable.source_location&.last || 0)
    end

    def define_from_module(definition)
      @yields = yields_in?(definition)
      run_module
      publish(@name, ENTRY, @arguments.size) or refuse("the body does not define the method #{@name}")
    end

    def define_from_lambda
      function = run_module
      check_arity(function, @arguments.size, "the lambda") if function.lambda?
      @yields = takes_block?(function)
      MAIN.define_singleton_method(ENTRY, &function)
    end

    def define_from_statements
      names = @arguments.each_with_index.map { |name, i| variable?(name) ? name : "__argument#{i}__" }
      list = names.join(", ")
      all = "args = [#{list}]" if !names.include?("args") && @source.match?(/\bargs\b/)
      requires = LEADING_REQUIRES.match(@source)
      rest = "#{all}\n#{requires[0].delete("^\n")}#{requires.post_match}\nend"
      # A method cannot assign a constant, and a block cannot yield.
      method = "def self.#{ENTRY}(#{list}); #{rest}"
      block = "define_singleton_method(:#{ENTRY}) do |#{list}| #{rest}"
      definition = parse(method)&.first
      @yields = definition && yields_in?(definition)
      evaluate(requires[0])
      return evaluate(method, 0) if definition

      Warning.extend(RepeatedConstants)
      return evaluate(block, 0) if parse(block)

      # Neither parses. The complaint is best about the text as it was written, unless that is a yield outside a method.
      compile(@source) if @source.match?(/^ *def /) || !@source.match?(/\byield\b/)
      evaluate(method, 0)
    end

    def variable?(name) = name.match?(/\A(?![[:upper:]]|_\d\z)[[:alpha:]_][[:word:]]*\z/) && !KEYWORDS.include?(name)
  end
end
