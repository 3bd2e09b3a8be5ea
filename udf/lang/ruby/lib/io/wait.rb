# frozen_string_literal: true

# Net::HTTP requires this extension, which is not built. What it uses of it is now part of IO.
