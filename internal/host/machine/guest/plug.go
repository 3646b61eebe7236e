package guest

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// offerPlug lets the host hand a VPC to a machine that was booted without one, whose RouterFD is the null device.
func offerPlug() error {
	var held unix.Stat_t
	if err := unix.Fstat(RouterFD, &held); err != nil || held.Mode&unix.S_IFMT != unix.S_IFCHR {
		return err
	}
	listener, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = errors.Join(unix.Bind(listener, &unix.SockaddrUnix{Name: PlugPath}), unix.Listen(listener, 1))
	}
	if err != nil {
		return fmt.Errorf("listening for a network: %w", err)
	}
	go servePlug(listener)
	return nil
}

// servePlug goes on after a success, as a host that dies halfway has to start over.
func servePlug(listener int) {
	for {
		conn, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		reply := Ready
		if err := holdRouter(conn); err != nil {
			reply = err.Error()
		}
		_ = unix.Send(conn, []byte(reply), unix.MSG_NOSIGNAL) // a host that has gone needs no answer
		_ = unix.Close(conn)
	}
}

func holdRouter(conn int) error {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(conn, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	if len(messages) != 1 {
		return errors.New("no namespace came with the message")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		err = errors.Join(err, unix.Dup3(fd, RouterFD, unix.O_CLOEXEC), unix.Close(fd))
	}
	return err
}
