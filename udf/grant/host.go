package grant

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// host is a set of places to connect to: a name, the names below one, or a range of addresses.
type host struct {
	// name is in lower case. One that starts with a dot stands for all that end with it.
	name      string
	addresses netip.Prefix
	// port is 0 for any.
	port uint16
}

// CleanHost returns a host as a grant holds it.
func CleanHost(text string) (string, error) {
	_, err := parseHost(text)
	return strings.ToLower(text), err
}

func parseHost(text string) (host, error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = text, ""
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			name = text[1 : len(text)-1]
		}
	}
	h, ok := exactHost(name, port)
	if below, wild := strings.CutPrefix(name, "*."); wild {
		h, ok = exactHost(below, port)
		h.name, ok = "."+h.name, ok && h.name != ""
	} else if addresses, err := netip.ParsePrefix(name); err == nil {
		h, ok = exactHost(addresses.Addr().String(), port)
		h.addresses, ok = addresses.Masked(), ok && !addresses.Addr().Is4In6()
	}
	if !ok || strings.HasSuffix(text, ":") && err == nil {
		return host{}, fmt.Errorf("%q is not a host such as api.example.com, *.example.com:443, 127.0.0.1:8080 or 10.0.0.0/8", text)
	}
	return h, nil
}

// exactHost reads one name or address, and a port that may be empty.
func exactHost(name, port string) (h host, ok bool) {
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return host{}, false
		}
		h.port = uint16(number)
	}
	if address, err := netip.ParseAddr(name); err == nil {
		return addressHost(address, h.port), address.Zone() == ""
	}
	name = strings.TrimSuffix(name, ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || strings.Trim(label, labelCharacters) != "" {
			return host{}, false
		}
	}
	h.name = strings.ToLower(name)
	return h, true
}

const labelCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

func addressHost(address netip.Addr, port uint16) host {
	address = address.Unmap()
	return host{addresses: netip.PrefixFrom(address, address.BitLen()), port: port}
}

// covers reports whether all of other lies within h.
func (h host) covers(other host) bool {
	switch {
	case h.port != 0 && h.port != other.port:
		return false
	case h.name == "":
		return h.addresses.Contains(other.addresses.Addr()) && h.addresses.Bits() <= other.addresses.Bits()
	case h.name[0] == '.':
		return strings.HasSuffix(other.name, h.name)
	}
	return h.name == other.name
}

type hostList []host

func (l hostList) covers(other host) bool {
	return slices.ContainsFunc(l, func(h host) bool { return h.covers(other) })
}

// mayDial reports whether a granted host may be reached at the address that it resolves to.
// Whoever answers for a name chooses that, so an internal address needs a grant of its own.
func (l hostList) mayDial(granted host, address netip.Addr) bool {
	return isPublic(address) || l.covers(addressHost(address, granted.port)) || granted.name == "localhost" && address.IsLoopback()
}

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	if in("64:ff9b::/96") { // NAT64 leads to the IPv4 address at its end
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	}
	if address.Is6() {
		// Teredo and 6to4 are tunnels to IPv4 addresses.
		return in("2000::/3") && !in("2001::/32") && !in("2002::/16")
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4"}, in)
}
