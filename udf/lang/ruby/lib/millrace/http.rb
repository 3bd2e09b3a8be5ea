# frozen_string_literal: true

require "net/http"
require "open-uri"

module Millrace
  # Stands in for the socket of Net::HTTP. It gathers a request, which the host sends when its response is first read.
  class Exchange
    def initialize
      @request = "".b
      @response = StringIO.new
    end

    def write_nonblock(bytes, **)
      @request << bytes.b
      bytes.bytesize
    end

    def read_nonblock(size, buffer = nil, **)
      deliver unless @request.empty?
      @response.read(size, buffer)
    end

    # Net::HTTP asks so whether the server has closed the connection, or has answered early.
    def wait_readable(_) = nil

    def to_io = self

    def close = @closed = true

    def closed? = @closed

    private

    def deliver
      size = Native.http(@request)
      @request = "".b
      answer = Native.reply("\0".b * size.abs)
      raise SocketError, answer.force_encoding(Encoding::UTF_8) if size.negative?

      @response = StringIO.new(answer)
    end
  end

  # Makes Net::HTTP talk to the host, which does TLS and wants a whole URL in each request.
  module HostedHTTP
    def proxy? = false

    private

    def connect
      @socket = Net::BufferedIO.new(Exchange.new)
    end

    def edit_path(path) = path.match?(%r{\Ahttps?://}) ? path : "#{use_ssl? ? "https" : "http"}://#{addr_port}#{path}"
  end

  Net::HTTP.prepend(HostedHTTP)

  # Past this size, open-uri would keep a response in a temporary file.
  OpenURI::Buffer.send(:remove_const, :StringMax)
  OpenURI::Buffer.const_set(:StringMax, Float::INFINITY)
end
