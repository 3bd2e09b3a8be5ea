// This file lets the imports in host.go, which have no bodies, be checked on any platform.
