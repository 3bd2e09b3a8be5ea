# frozen_string_literal: true

# This Ruby has no sockets. Here are the names that its library's HTTP client needs in order to load.

class SocketError < StandardError; end

# No kind of socket can be opened.
class BasicSocket
  def self.new(*, **)
    raise SocketError, "a function cannot open sockets; Net::HTTP and open-uri reach the hosts in its allow_http option"
  end

  class << self
    %i[open tcp getaddrinfo gethostbyname getaddress].each { alias_method _1, :new }
  end
end

class Socket < BasicSocket
  AF_UNSPEC = 0
  AF_INET = 2
  AF_INET6 = 10
  SOCK_STREAM = 1
  SOCK_DGRAM = 2
end

class IPSocket < BasicSocket; end
class TCPSocket < IPSocket; end
class TCPServer < TCPSocket; end
class UDPSocket < IPSocket; end
class UNIXSocket < BasicSocket; end
