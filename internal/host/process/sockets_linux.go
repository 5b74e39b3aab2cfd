package process

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"
)

// The kernel is asked for one socket through sock_diag(7). /proc/net/tcp is slower, and skips rows while the table changes.

// A socketID is struct inet_diag_sockid. Ports and addresses are in network order.
type socketID struct {
	LocalPort, RemotePort       [2]byte
	LocalAddress, RemoteAddress [16]byte
	Interface                   uint32
	Cookie                      [2]uint32
}

// A socketQuery is a netlink header and struct inet_diag_req_v2.
type socketQuery struct {
	Header                         unix.NlMsghdr
	Family, Protocol, Extension, _ uint8
	States                         uint32
	ID                             socketID
}

// A socketFacts is a netlink header and struct inet_diag_msg.
type socketFacts struct {
	Header                         unix.NlMsghdr
	Family, State, Timer, Retries  uint8
	ID                             socketID
	Expires, ReadQueue, WriteQueue uint32
	UID, Inode                     uint32
}

// findSocket gives the open TCP socket with two ends.
func findSocket(local, remote netip.AddrPort) (facts socketFacts, err error) {
	const anyState, noCookie = ^uint32(0), ^uint32(0)
	query := socketQuery{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyState, ID: socketID{Cookie: [2]uint32{noCookie, noCookie}}}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if local.Addr().Unmap().Is4() {
		query.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(query.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(query.ID.RemotePort[:], remote.Port())
	copy(query.ID.LocalAddress[:], local.Addr().Unmap().AsSlice())
	copy(query.ID.RemoteAddress[:], remote.Addr().Unmap().AsSlice())
	answer, err := askKernel(query)
	if err != nil {
		return facts, err
	}
	_, err = binary.Decode(answer, binary.NativeEndian, &facts)
	// With no such connection the kernel gives an error, or a listener on that port. A socket that has been closed has no inode, and no user.
	if err != nil || facts.Header.Type != unix.SOCK_DIAG_BY_FAMILY || facts.ID.RemotePort != query.ID.RemotePort || facts.Inode == 0 {
		return facts, errors.New("the connection's other end is not open")
	}
	return facts, nil
}

func askKernel(query socketQuery) ([]byte, error) {
	kernel, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(kernel)
	request, err := binary.Append(nil, binary.NativeEndian, query)
	if err != nil {
		return nil, err
	}
	if err := unix.Sendto(kernel, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	answer := make([]byte, 1024)
	length, _, err := unix.Recvfrom(kernel, answer, unix.MSG_DONTWAIT) // the answer is there once the request has been sent
	return answer[:max(0, length)], err
}
