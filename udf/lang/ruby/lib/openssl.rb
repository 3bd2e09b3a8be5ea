# frozen_string_literal: true

require "rbconfig"
require File.join(RbConfig::CONFIG["rubylibdir"], "openssl")

# This build has OpenSSL's cryptography without its TLS. Here are the names that users of Net::HTTP mention.
module OpenSSL
  module SSL
    # The host verifies every server, whichever is asked for.
    VERIFY_NONE = 0
    VERIFY_PEER = 1

    class SSLError < OpenSSLError; end
  end
end
